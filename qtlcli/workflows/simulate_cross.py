"""`simulate cross`."""

import logging

from qtlcli.analyses.simulate_cross import OUTPUTS, simulate
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_data_folder


def run(settings: Settings) -> None:
    path = to_data_folder("simulate cross", simulate, settings, OUTPUTS)
    logging.getLogger(__name__).info("Wrote %s. Next: qtlcli evaluate -c %s", path, path / "config.yaml")
