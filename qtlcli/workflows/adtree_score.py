"""`adtree-score`."""

from qtlcli.analyses.adtree_score import OUTPUTS, adtree_score
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_folder


def run(settings: Settings) -> None:
    to_folder("adtree-score", adtree_score, settings, OUTPUTS)
