"""A results folder: held by one run at a time, and changed only by renames once everything is ready."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from qtlcli.errors import InputError, listing
from qtlcli.io.results.atomic import Content, refuse_inputs, replace_file, write_file

RECORD = "run.json"
_PRIVATE = ".qtlcli"


@dataclass(frozen=True)
class ResultsFolder:
    path: Path
    command: str
    inputs: list[Path]

    @property
    def work(self) -> Path:
        """Where finished tasks wait, in case the run is killed."""
        return self.path / _PRIVATE / "work"

    @property
    def _ledger(self) -> Path:
        return self.path / _PRIVATE / "written.json"

    def check(self, names: Iterable[str]) -> None:
        """Refuse to go on if writing `names` would destroy an input, or a file that is not ours."""
        names, ours = list(names), self._ours()
        refuse_inputs([self.path / name for name in {*names, *ours}], self.inputs)
        if theirs := [name for name in names if name not in ours and (self.path / name).exists()]:
            raise InputError(
                f"{self.path} holds {listing(theirs)}, which qtlcli did not write. Move it, or choose another --out."
            )

    def publish(self, files: Mapping[str, Content]) -> None:
        """Replace the previous results. `run.json` goes first and comes back last, so it marks a whole set."""
        self.check(files)
        stage, previous = self.path / _PRIVATE / "stage", self._ours()
        names = sorted(files, key=lambda name: name == RECORD)
        stage.mkdir(exist_ok=True)
        try:
            for index, name in enumerate(names):
                write_file(stage / str(index), files[name])
                (self.path / name).parent.mkdir(exist_ok=True)
            self._note_written({*previous, *names})
            (self.path / RECORD).unlink(missing_ok=True)
            for name in previous - set(names):
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (self.path / name).parent.rmdir()
            for index, name in enumerate(names):
                (stage / str(index)).replace(self.path / name)
            self._note_written(names)
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        shutil.rmtree(self.work, ignore_errors=True)

    def _note_written(self, names: Iterable[str]) -> None:
        replace_file(self._ledger, json.dumps({"command": self.command, "outputs": sorted(names)}).encode())

    def _ours(self) -> set[str]:
        # A folder that was copied without its hidden files still has run.json.
        for source in (self._ledger, self.path / RECORD):
            with suppress(OSError, ValueError, KeyError, TypeError):
                record = json.loads(source.read_bytes())
                names, command = record["outputs"], record["command"]
                if command != self.command and any((self.path / name).exists() for name in names):
                    raise InputError(f"{self.path} holds the results of `qtlcli {command}`. Choose another --out.")
                return {name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts}
        return set()


@contextmanager
def claim_folder(path: Path, command: str, inputs: list[Path]) -> Iterator[ResultsFolder]:
    """Lock the folder for this run. A run that leaves nothing in a folder that it made removes it again."""
    private = path / _PRIVATE
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    lock = FileLock(private / "lock", blocking=False)
    try:
        private.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another qtlcli run is writing to {path}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot use {path} as the output folder: {error.strerror}. Choose another --out.") from None
    try:
        yield ResultsFolder(path, command, inputs)
    finally:
        if all(entry.name == "lock" for entry in private.iterdir()):
            shutil.rmtree(private, ignore_errors=True)
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()
        lock.release()
