"""`evaluate`."""

from qtlcli.analyses import evaluate, select
from qtlcli.config import Settings
from qtlcli.workflows.publishing import to_folder


def run(settings: Settings) -> None:
    to_folder(
        "evaluate", evaluate.evaluate, settings, [*evaluate.OUTPUTS, *(() if settings.models else select.OUTPUTS)]
    )
