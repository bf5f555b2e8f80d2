"""`fit`."""

import logging

from qtlcli.analyses.fit import fit
from qtlcli.analyses.job import protected_files, start_job
from qtlcli.config import Settings
from qtlcli.errors import raise_failures
from qtlcli.io.models.file import model_bytes
from qtlcli.io.results.atomic import check_target, deliver


def run(settings: Settings) -> None:
    out = settings.out or "model.npz"
    check_target(out, protected_files(settings))
    with start_job(settings) as job:
        model = fit(job)
    deliver(out, model_bytes(model))
    logging.getLogger(__name__).info("Wrote %s", out)
    raise_failures(job.failures, out)
