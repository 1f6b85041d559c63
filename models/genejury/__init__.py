"""Tell tumour types apart from gene expression.

Names load on first use, so that classifying a sample never waits for the libraries that only training needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
