"""What a table of phenotypes is read as."""

import numpy as np

from qtlcli.io.plots import stack
from qtlcli.io.tables.phenotypes import read_phenotypes

LINES = [f"L{n}" for n in range(30)]
NUMBERED = [str(n) for n in range(1, 31)]


def understood(source, options, known=()):
    """The ids, and each trait's values with None for missing."""
    table = stack([read_phenotypes(source, options)], options, known, options.id)
    ids = [table.line.levels[code] for code in table.line.codes]
    traits = {name: own.measurements() for name, own in table.columns.items() if own.may_be_trait}
    return {"id": ids} | {name: [None if np.isnan(v) else v for v in values] for name, values in traits.items()}
