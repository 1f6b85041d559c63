"""Read the files that laboratories have. Names load on first use, so that nobody waits for an unused library."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
