"""`choose`."""

from qtlcli.analyses.choose import OUTPUTS, choose
from qtlcli.config import Settings
from qtlcli.io.models.file import read_model
from qtlcli.workflows.publishing import to_folder


def run(settings: Settings, model_file: str) -> None:
    to_folder("choose", lambda job: choose(job, read_model(model_file)), settings, OUTPUTS, model_file)
