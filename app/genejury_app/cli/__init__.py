"""The `genejury` command."""
