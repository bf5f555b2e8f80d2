"""The result of a cross-validation."""

from dataclasses import dataclass

import pandas as pd

from qtlcli.config import Settings


@dataclass(frozen=True)
class Evaluation:
    settings: Settings
    traits: list[str]
    failures: dict[str, str]
    predictions: pd.DataFrame
    scores: pd.DataFrame
    tables: dict[int, pd.DataFrame]
    comparison: pd.DataFrame
    averages: pd.DataFrame  # one row a model
    adjusted_for: list[str]
    is_structured: bool
