"""Bundles: a model as a zip of a JSON manifest and plain arrays. Loading one runs no code."""
