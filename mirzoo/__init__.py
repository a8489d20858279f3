"""Which microRNAs repress which genes in your samples, and how sure you can be."""

import lazy_loader

# The stub beside this file lists the names. Each is imported on first use, so that --help does not wait for PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
