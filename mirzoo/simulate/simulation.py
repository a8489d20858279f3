"""What every simulator returns."""

from typing import NamedTuple

import pandas as pd

from mirzoo.data.study import Study


class Simulation(NamedTuple):
    """`truth` has a row per candidate pair, in the study's order: `mirna`, `gene`, `active`, `effect` (the slope)."""

    study: Study
    truth: pd.DataFrame
