"""Model functions, `(study, ...) -> pm.Model`, and the pieces that a pasted copy of one needs.

Every `@described` function in a file of this folder is a model: `mirzoo.models.NAME`, and `--model NAME`.
"""

from typing import TYPE_CHECKING

from mirzoo.catalogue import entries_in
from mirzoo.models.priors import Prior, Priors
from mirzoo.provenance import described

if TYPE_CHECKING:  # for editors and mypy only: a model works without a line here
    from mirzoo.models.chu import chu as chu
    from mirzoo.models.genmir import genmir as genmir
    from mirzoo.models.godsey import godsey as godsey
    from mirzoo.models.parker import parker as parker
    from mirzoo.models.robust import robust as robust
    from mirzoo.models.stingo import stingo as stingo

_MODELS = {entry.name: entry.function() for entry in entries_in("models")}
globals().update(_MODELS)

__all__ = ["Prior", "Priors", "described"]
__all__ += _MODELS
