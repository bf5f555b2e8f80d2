"""`discretize`."""

from qtlcli.analyses.discretize import discretize
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_file


def run(settings: Settings) -> None:
    to_file(discretize, settings)
