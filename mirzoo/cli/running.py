"""The options that say how to fit, and where."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from mirzoo.cli.console import warn_unused
from mirzoo.cli.options import OptionGroup, Seed, given, running
from mirzoo.errors import MOST_CHAINS, MOST_DRAWS, MOST_SHUFFLES

# `inference.engines.NAMES`, which cannot be imported without PyMC.
EngineName = Literal[
    "network",
    "walk_gibbs",
    "gibbs",
    "mixture",
    "sweep",
    "sum_out",
    "add_delete_swap",
    "nuts",
    "variational",
    "blackjax",
    "mode",
    "pymc",
]


@dataclass(frozen=True)
class Running(OptionGroup):
    """How to fit. Each field but `scheduler` is the argument of `analyze` of that name."""

    seed: Seed = 0
    controls: Annotated[bool, running("Run the negative controls, which q-values need.")] = True
    shuffles: Annotated[
        int | None,
        running(
            "Shuffled controls: by default 19, or 1 where each needs sampling. More let shorter lists be called.",
            min=1,
            max=MOST_SHUFFLES,
            metavar="N",
        ),
    ] = None
    engine: Annotated[
        EngineName | None, running("The sampler; by default the fastest that is exact.", metavar="NAME")
    ] = None
    draws: Annotated[
        int | None,
        running("Draws a chain; by default as many as convergence takes.", min=1, max=MOST_DRAWS, metavar="N"),
    ] = None
    chains: Annotated[int | None, running("Number of chains; by default 4.", min=1, max=MOST_CHAINS, metavar="N")] = (
        None
    )
    cores: Annotated[int | None, running("Cores to use.", min=1, metavar="N")] = None
    scheduler: Annotated[
        str | None, running("A dask scheduler to run on, such as tcp://host:8786.", metavar="ADDRESS")
    ] = None

    def __post_init__(self) -> None:
        if self.shuffles and not self.controls:
            warn_unused("--shuffles", "with --no-controls")

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        """The arguments that were given, with an `executor` that is connected for as long as the block lasts."""
        from mirzoo.parallel import connect

        with connect(self.scheduler) as executor:
            yield given(**asdict(self) | {"scheduler": None}, executor=executor)
