"""Single files that appear whole or not at all."""

import hashlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from qtlcli.errors import InputError

Content = bytes | Iterable[bytes]


def encoded(text: str) -> bytes:
    """UTF-8, also where the text holds a file name that is not."""
    return text.encode(errors="backslashreplace")


def write_file(path: Path, content: Content) -> str:
    """Write and flush to the disk, so that a later rename cannot expose an empty file. Returns the SHA-256."""
    digest = hashlib.sha256()
    with path.open("wb") as stream:
        for part in _parts(content):
            stream.write(part)
            digest.update(part)
        stream.flush()
        os.fsync(stream.fileno())
    return digest.hexdigest()


def _parts(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else content


def replace_file(path: Path, content: Content) -> None:
    """Write beside `path`, then rename."""
    draft = path.with_name(f".{path.name[:200]}.{os.getpid()}.part")
    try:
        write_file(draft, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [target for target in targets if target.is_file()]
    for source in inputs:
        if source.exists() and any(source.samefile(target) for target in existing):
            raise InputError(f"This run would overwrite its input {source}. Choose another --out.")


def check_target(out: str | None, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, a single output file that cannot or must not be written."""
    if out is None or out == "-":
        if sys.stdout is None:
            raise InputError("Standard output is closed, so the results would be lost.")
        return
    path = Path(out)
    refuse_inputs([path], inputs)
    if path.suffix.casefold() in (".xlsx", ".xls", ".ods", ".gz"):
        raise InputError(
            f"--out {out}: qtlcli does not write {path.suffix} files. Name a .csv, which spreadsheets open."
        )
    if path.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not _is_stream(path) and not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"Cannot write {out}: {parent} is not a writable folder. Choose another --out.")


def deliver(out: str | None, content: Content) -> None:
    """Send a single output to its file, or to standard output."""
    if out is None or out == "-":
        for part in _parts(content):
            left = memoryview(part)
            while left:  # an unbuffered stream may take only some
                left = left[sys.stdout.buffer.write(left) or 0 :]
        sys.stdout.buffer.flush()
    elif _is_stream(Path(out)):
        with Path(out).open("ab") as stream:
            stream.writelines(_parts(content))
    else:
        path = Path(out).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)


def _is_stream(path: Path) -> bool:
    return str(path) in ("/dev/stdout", "/dev/stderr") or (path.exists() and not path.is_file())
