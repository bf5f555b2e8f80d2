"""Finished tasks' records, kept on disk so that a killed run resumes. Reading one runs no code."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np


@dataclass(frozen=True)
class Checkpoints[Record]:
    stem: Path
    kind: type[Record]  # a dataclass of numbers, text, arrays, lists and other such records

    def save(self, index: int, record: Record) -> None:
        content = msgspec.msgpack.encode(record, enc_hook=_plain)
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        self._path(index).write_bytes(_checksum(content) + content)

    def load(self, tasks: int) -> dict[int, Record]:
        """By task. One whose file is cut short or damaged is simply not there, and so is done again."""
        records = {}
        for index in range(tasks):
            with suppress(OSError, msgspec.DecodeError):
                saved = memoryview(self._path(index).read_bytes())
                if saved[:4] == _checksum(saved[4:]):
                    records[index] = msgspec.msgpack.decode(saved[4:], type=self.kind, dec_hook=_array)
        return records

    def _path(self, index: int) -> Path:
        return self.stem.with_name(f"{self.stem.name}-{index}.task")


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _plain(value: np.ndarray | np.generic) -> Any:
    return (value.dtype.str, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value.item()


def _array(_kind: type, parts: tuple[str, list[int], bytes]) -> np.ndarray:
    dtype, shape, content = parts
    return np.frombuffer(content, dtype).reshape(shape).copy()
