"""Each paper's own analyses and figures, such as `mirzoo.papers.genmir`.

A paper's package has a function `panels(fit)`, which gives its figures for the report. It goes by what the fit holds,
so it gives none for other models, and serves an edited copy of its own.
"""

from pkgutil import iter_modules
from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:  # for editors and mypy only: a paper works without a line here
    from mirzoo.papers import chu as chu
    from mirzoo.papers import genmir as genmir
    from mirzoo.papers import godsey as godsey
    from mirzoo.papers import parker as parker
    from mirzoo.papers import stingo as stingo

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, [module.name for module in iter_modules(__path__)])
