"""Classifying samples, and the stored record of every result with its input."""
