"""What the sampler and the variational fit of shared effects have in common as engines."""

from collections.abc import Sequence

import xarray as xr

from mirzoo.inference.engines.base import Engine, Sampler
from mirzoo.inference.engines.shared_effects.form import Form
from mirzoo.inference.graph.model_graph import ModelGraph, Point


class SharedEffectsEngine(Engine):
    @classmethod
    def is_meant_for(cls, graph: ModelGraph) -> bool:
        return {"active", "effect", "scaling", "background", "noise", "mrna"} <= graph.structure.value.keys()

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.form = Form(graph)

    def confirm(self, point: Point) -> None:
        self.form.compare_with_model([self.graph.example, point])

    def groups(self, samplers: Sequence[Sampler]) -> dict[str, xr.Dataset]:
        """The miRNAs as the model sees them, after any centring and adjustment."""
        return super().groups(samplers) | {"regressors": xr.Dataset({"value": (("mirna", "sample"), self.form.mirna)})}
