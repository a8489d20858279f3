"""Model functions, `(study, ...) -> pm.Model`, and the pieces that a pasted copy of one needs.

Every `@described` function in a file of this folder is a model: `mirzoo.models.NAME`, and `--model NAME`.
"""

from mirzoo.catalogue import entries_in
from mirzoo.models.priors import Prior, Priors
from mirzoo.provenance import described

_MODELS = {entry.name: entry.function() for entry in entries_in("models")}
globals().update(_MODELS)

__all__ = ["Prior", "Priors", "described"]
__all__ += _MODELS
