"""How the inputs were understood. `check` prints these notes, and the report lists them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

NOTES = logging.getLogger("qtlcli.inputs")
NOTES.setLevel(logging.INFO)  # they are collected under --quiet too


class Messages(logging.Handler):
    """Collects the notes and the warnings."""

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._everything: list[str] = []

    @property
    def text(self) -> str:
        """All of them in order, one a line."""
        return "".join(f"{line}\n" for line in self._everything)

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING and text not in self.warnings:
            self.warnings.append(text)
            self._everything.append(f"Warning: {text}")
        elif record.levelno < logging.WARNING and record.name == NOTES.name and text not in self.notes:
            self.notes.append(text)
            self._everything.append(text)


@contextmanager
def collecting() -> Iterator[Messages]:
    messages, root = Messages(), logging.getLogger("qtlcli")
    root.addHandler(messages)
    try:
        yield messages
    finally:
        root.removeHandler(messages)


@contextmanager
def unlogged() -> Iterator[None]:
    """Messages are still collected, but go no further."""
    root = logging.getLogger("qtlcli")
    before, root.propagate = root.propagate, False
    try:
        yield
    finally:
        root.propagate = before
