"""How people prove who they are: passwords, the limit on guessing them, and sessions."""
