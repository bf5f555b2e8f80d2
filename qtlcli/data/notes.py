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
        self.everything: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING and text not in self.warnings:
            self.warnings.append(text)
            self.everything.append(f"Warning: {text}")
        elif record.levelno < logging.WARNING and record.name == NOTES.name and text not in self.notes:
            self.notes.append(text)
            self.everything.append(text)


@contextmanager
def collecting(alone: bool = False) -> Iterator[Messages]:
    """With `alone`, the messages are not logged as well."""
    messages, root = Messages(), logging.getLogger("qtlcli")
    root.addHandler(messages)
    root.propagate = not alone
    try:
        yield messages
    finally:
        root.removeHandler(messages)
        root.propagate = True
