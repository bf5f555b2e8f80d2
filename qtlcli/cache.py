"""A private, writable folder for compiled kernels and font lists, with or without a home."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


@cache
def cache_folder() -> Path | None:
    """The first of QTLCLI_CACHE, the user's cache and a folder in the system's temporary one that will serve."""
    named = os.environ.get("QTLCLI_CACHE")
    for folder in (named, user_cache_path("qtlcli"), Path(tempfile.gettempdir()) / f"qtlcli-{os.getuid()}"):
        with suppress(OSError):
            if folder and _is_private(Path(folder)):
                return Path(folder)
    return None


def _is_private(folder: Path) -> bool:
    # Cached kernels are executed, so a folder that another user planted must not be used.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.lstat().st_uid == folder.stat().st_uid == os.getuid() and os.access(folder, os.W_OK)
