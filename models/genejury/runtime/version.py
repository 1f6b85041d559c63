"""The installed release's version."""

from importlib.metadata import version

__version__ = version("genejury")
