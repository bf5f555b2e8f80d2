"""Model files: a zip of NumPy arrays and one JSON text that ties them together. Opening one runs no code."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qtlcli import __version__
from qtlcli.errors import InputError
from qtlcli.io.tables.text import reading
from qtlcli.learn.genomic import GenomicFit
from qtlcli.learn.linear import LinearFit
from qtlcli.learn.panel import Panel
from qtlcli.learn.ranks import Distribution
from qtlcli.learn.relationship import Spectrum
from qtlcli.learn.scale import Scale
from qtlcli.learn.trained import Batch, Trained, TraitModel

# These records' fields are the format. A change to one needs a new number here, and a migration in `read_model`.
FORMAT = 1
_RECORDS = {
    kind.__name__: kind
    for kind in (Trained, Batch, TraitModel, Panel, Distribution, LinearFit, GenomicFit, Spectrum, Scale)
}


def to_arrays(record: Any) -> dict[str, np.ndarray]:
    """A record as named arrays. An array is named by its content, so one that is shared is stored once."""
    arrays: dict[str, np.ndarray] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            value = np.ascontiguousarray(value)
            digest = hashlib.sha256(f"{value.dtype}{value.shape}".encode())
            digest.update(value.reshape(-1).view(np.uint8).data)
            arrays[name := digest.hexdigest()[:20]] = value
            return {"$array": name}
        assert is_dataclass(value)
        return {"$record": type(value).__name__} | {field.name: getattr(value, field.name) for field in fields(value)}

    text = json.dumps({"format": FORMAT, "qtlcli": __version__, "content": record}, default=plain)
    return {"index": np.frombuffer(text.encode(), np.uint8)} | arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Any:
    loaded: dict[str, np.ndarray] = {}

    def revive(entry: dict[str, Any]) -> Any:
        if isinstance(name := entry.get("$array"), str):
            return loaded[name] if name in loaded else loaded.setdefault(name, arrays[name])
        return _RECORDS[entry.pop("$record")](**entry) if isinstance(entry.get("$record"), str) else entry

    return json.loads(arrays["index"].tobytes(), object_hook=revive)["content"]


def model_bytes(trained: Trained) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in to_arrays(trained).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def read_model(path: str) -> Trained:
    with reading(Path(path)), io.BytesIO(Path(path).read_bytes()) as stream:
        try:
            arrays = np.lib.npyio.NpzFile(stream, allow_pickle=False)
            header = json.loads(arrays["index"].tobytes())
            if header["format"] > FORMAT:
                raise InputError(f"{path} was written by qtlcli {header['qtlcli']}, in a newer format. Upgrade qtlcli.")
            trained: Trained = from_arrays(arrays)
            _check(trained)
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, AttributeError):
            raise InputError(
                f"{path} is not a qtlcli model file, or is damaged. Write one with `qtlcli fit`."
            ) from None
    return trained


def _check(trained: Trained) -> None:
    """Kernels do not check their indices, so those from a file are checked here."""
    for batch in trained.batches:
        panel, count = batch.panel, len(batch.markers)
        lengths = {len(getattr(panel, name)) for name in ("source", "flip", "mean", "classes", "centre", "spread")}
        indices = [panel.source, panel.neighbour, *(batch.needed(model) for model in batch.models)]
        if (
            lengths | {len(batch.calls)} != {count}
            or {panel.neighbour.shape, panel.link.shape} != {(2, count)}
            or any(((values < -1) | (values >= count)).any() for values in indices)
        ):
            raise ValueError
