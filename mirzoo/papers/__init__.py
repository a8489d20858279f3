"""Each paper's own analyses and figures, such as `mirzoo.papers.genmir`.

A paper's package has a function `panels(fit)`, which gives its figures for the report. It goes by what the fit holds,
so it gives none for other models, and serves an edited copy of its own.
"""

from pkgutil import iter_modules

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, [module.name for module in iter_modules(__path__)])
