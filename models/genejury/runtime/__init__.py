"""How long work runs: on several cores, and with reports of its progress."""
