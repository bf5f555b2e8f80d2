"""`predict`."""

from qtlcli.analyses.predict import predict
from qtlcli.config import Settings
from qtlcli.io.models.file import read_model
from qtlcli.workflows.publishing import to_file


def run(settings: Settings, model_file: str) -> None:
    to_file(lambda job: predict(job, read_model(model_file)), settings, model_file)
