"""`check`."""

from qtlcli.analyses.check import check
from qtlcli.analyses.job import start_job
from qtlcli.config import Settings
from qtlcli.data.notes import unlogged
from qtlcli.io.results.atomic import check_target, deliver, encoded


def run(settings: Settings) -> None:
    check_target(None, [])
    with unlogged(), start_job(settings) as job:
        try:
            check(settings)
        finally:  # what was understood before an error helps to explain it
            deliver(None, encoded(job.messages.text))
