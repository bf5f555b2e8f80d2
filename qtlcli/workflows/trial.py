"""`trial`."""

from qtlcli.analyses.trial import OUTPUTS, trial
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_folder


def run(settings: Settings) -> None:
    to_folder("trial", trial, settings, OUTPUTS)
