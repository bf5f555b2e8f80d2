"""What every command does around its analysis: guard the output, publish, and say what was written."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from qtlcli.analyses.job import Job, config_file, protected_files, start_job
from qtlcli.analyses.result import REPORT_FILES, FileResult, FolderResult, ReportedResult
from qtlcli.config import Settings
from qtlcli.errors import raise_failures
from qtlcli.io.results.atomic import check_target
from qtlcli.io.results.folder import claim_folder

log = logging.getLogger(__name__)


def to_folder(
    command: str,
    analysis: Callable[[Job], ReportedResult],
    settings: Settings,
    outputs: Iterable[str],
    *other_inputs: str,
) -> None:
    """`outputs` names the files that the command may write, so that a clash is found before the work."""
    path = Path(settings.out or f"results/{command}")
    with claim_folder(
        path, command, [*protected_files(settings), *(Path(name).absolute() for name in other_inputs)]
    ) as folder:
        folder.check([*outputs, *REPORT_FILES])
        with start_job(settings, folder.work) as job:
            result = analysis(job)
        result.publish(folder)
    for line in result.summary:
        log.info("%s", line)
    log.info("Wrote %s", path / ("report.html" if settings.report else "tables.md"))
    raise_failures(result.failures, path)


def to_data_folder(
    command: str, simulation: Callable[[Job], FolderResult], settings: Settings, outputs: Iterable[str]
) -> Path:
    """The same for simulated inputs, which have no report. Returns the folder."""
    with claim_folder(Path(settings.out or "simulated"), command, config_file(settings)) as folder:
        folder.check(outputs)
        with start_job(settings) as job:
            simulation(job).publish(folder)
    return folder.path


def to_file(analysis: Callable[[Job], FileResult], settings: Settings, *other_inputs: str) -> None:
    """The same for one table, which goes to standard output unless a file is named."""
    check_target(settings.out, [*protected_files(settings), *map(Path, other_inputs)])
    with start_job(settings) as job:
        result = analysis(job)
    result.write(settings.out)
    if settings.out not in (None, "-"):
        log.info("Wrote %s", settings.out)
    raise_failures(result.failures, settings.out)
