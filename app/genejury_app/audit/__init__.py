"""The record of every change of state: append-only, and chained by hashes."""
