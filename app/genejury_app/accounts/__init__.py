"""Who may do what: accounts, their roles and their API keys."""
