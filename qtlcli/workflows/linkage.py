"""`linkage`."""

from qtlcli.analyses.linkage import OUTPUTS, linkage
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_folder


def run(settings: Settings) -> None:
    to_folder("linkage", linkage, settings, [*OUTPUTS, *["ibd.csv"] * settings.linkage.write_ibd])
