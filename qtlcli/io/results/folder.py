"""A results folder: held by one run at a time, and changed only by renames once everything is ready."""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from qtlcli.errors import InputError, listing
from qtlcli.io.results.atomic import Content, refuse_inputs, replace_file, write_file

RECORD = "run.json"
_PRIVATE = ".qtlcli"
_MARKER = "lock.held"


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

    def check(self, names: Iterable[str]) -> dict[str, str]:
        """Refuse to go on if writing `names` would destroy an input, or anything but what this command wrote.

        Returns the SHA-256 of each file that it did write.
        """
        names, recorded = list(names), self._recorded()
        refuse_inputs([self.path / name for name in {*names, *recorded}], self.inputs)
        if theirs := [name for name in names if name not in recorded and os.path.lexists(self.path / name)]:
            raise InputError(
                f"{self.path} holds {listing(theirs)}, which qtlcli did not write. Move it, or choose another --out."
            )
        ours = {name: _sha256(self.path / name) for name in recorded if os.path.lexists(self.path / name)}
        if changed := [name for name, digest in ours.items() if digest not in recorded[name]]:
            raise InputError(
                f"{self.path} holds {listing(changed)}, which changed after qtlcli wrote it, and would be lost. "
                "Rename or remove it, or choose another --out."
            )
        return ours

    def publish(self, files: Mapping[str, Content], record: Callable[[dict[str, str]], bytes] | None = None) -> None:
        """Replace the previous results. `record` makes `run.json` from the files' hashes.

        That is removed first and comes back last, so it marks a whole set.
        """
        stage, names = self.path / _PRIVATE / "stage", [*files, *([RECORD] if record else [])]
        stage.mkdir(exist_ok=True)
        try:
            written = {name: write_file(stage / str(index), files[name]) for index, name in enumerate(files)}
            if record:
                written[RECORD] = write_file(stage / str(len(files)), record(written))
            previous = self.check(names)
            self._note_written(previous, written)
            (self.path / RECORD).unlink(missing_ok=True)
            for name in previous.keys() - written.keys():
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (self.path / name).parent.rmdir()
            for index, name in enumerate(names):
                (self.path / name).parent.mkdir(exist_ok=True)
                (stage / str(index)).replace(self.path / name)
            self._note_written({}, written)
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        shutil.rmtree(self.work, ignore_errors=True)

    def _note_written(self, previous: dict[str, str], written: dict[str, str]) -> None:
        ledger = {"command": self.command, "outputs": sorted(previous | written), "sha256": written, "was": previous}
        replace_file(self._ledger, json.dumps(ledger).encode())

    def _recorded(self) -> dict[str, set[str]]:
        """What each of our files may hold: two things, if a run was killed while it replaced them."""
        # A folder that was copied without its hidden files still has run.json.
        for source in (self._ledger, self.path / RECORD):
            with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                record = json.loads(source.read_bytes())
                names, command = record["outputs"], record["command"]
                if command != self.command and any((self.path / name).exists() for name in names):
                    raise InputError(f"{self.path} holds the results of `qtlcli {command}`. Choose another --out.")
                hashes = record.get("sha256", {}), record.get("was", {})
                return {
                    name: {own[name] for own in hashes if name in own} or _if_not_newer(self.path / name, source)
                    for name in names
                    if not Path(name).is_absolute() and ".." not in Path(name).parts
                }
        return {}


def _if_not_newer(path: Path, record: Path) -> set[str]:
    """A file whose hash is not on record is taken to be unchanged unless it is newer than that record."""
    return {_sha256(path)} if path.exists() and path.stat().st_mtime_ns <= record.stat().st_mtime_ns else set()


def _sha256(path: Path) -> str:
    if not path.is_file():
        return "no file"
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def claim_folder(path: Path, command: str, inputs: list[Path]) -> Iterator[ResultsFolder]:
    """Lock the folder for this run. A run that leaves nothing in a folder that it made removes it again."""
    private = path / _PRIVATE
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        private.mkdir(parents=True, exist_ok=True)
        lock = _lock(private)
    except Timeout as held:
        stale = f" If none is, remove {held.lock_file}." if held.lock_file.endswith(_MARKER) else ""
        raise InputError(
            f"Another qtlcli run is writing to {path}. Wait for it, or choose another --out.{stale}"
        ) from None
    except OSError as error:
        raise InputError(f"Cannot use {path} as the output folder: {error.strerror}. Choose another --out.") from None
    try:
        yield ResultsFolder(path, command, inputs)
    finally:
        if all(entry.name.startswith("lock") for entry in private.iterdir()):
            shutil.rmtree(private, ignore_errors=True)
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()
        lock.release()


def _lock(folder: Path) -> BaseFileLock:
    """Some cluster file systems have no `flock`. There, a file that exists is the lock."""
    lock: BaseFileLock = FileLock(folder / "lock", blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        lock = SoftFileLock(folder / _MARKER, timeout=0.5)  # time to clear one whose owner is dead
        lock.acquire()
    return lock
