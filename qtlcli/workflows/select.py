"""`select`."""

from qtlcli.analyses.select import OUTPUTS, select
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_folder


def run(settings: Settings) -> None:
    to_folder("select", select, settings, OUTPUTS)
