"""`simulate families`."""

import logging

from qtlcli.analyses.simulate_cross import OUTPUTS
from qtlcli.analyses.simulate_families import simulate
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_data_folder


def run(settings: Settings) -> None:
    path = to_data_folder("simulate families", simulate, settings, OUTPUTS)
    logging.getLogger(__name__).info("Wrote %s. Next: qtlcli adtree-score -c %s", path, path / "config.yaml")
