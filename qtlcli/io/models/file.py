"""The zip around a model's index and arrays."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import msgspec
import numpy as np

from qtlcli import __version__
from qtlcli.errors import InputError
from qtlcli.io.models import format1, schema
from qtlcli.io.models.reading import Reader
from qtlcli.io.models.writing import Writer
from qtlcli.io.tables.text import reading
from qtlcli.prediction.model import FittedModel

# zipfile raises RuntimeError where a damaged header asks for a password or an unknown compression.
_DAMAGE = zipfile.BadZipFile, zlib.error, RuntimeError, LookupError, TypeError, ValueError, msgspec.ValidationError


def model_bytes(model: FittedModel) -> bytes:
    """The content of its file."""
    writer, buffer = Writer(), io.BytesIO()
    index = json.dumps(msgspec.to_builtins(writer.index(model))).encode()  # which, unlike msgspec's JSON, keeps NaN
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in ({"index": np.frombuffer(index, np.uint8)} | writer.arrays).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def read_model(path: str | Path) -> FittedModel:
    """A model in any format up to this version's."""
    with reading(Path(path)), io.BytesIO(Path(path).read_bytes()) as stream:
        try:
            arrays = dict(np.lib.npyio.NpzFile(stream, allow_pickle=False))
            index = json.loads(arrays["index"].tobytes())
            entries = format1.migrate(index, arrays) if index["format"] == 1 else _entries(path, index)
            return Reader(arrays).model(entries)
        except _DAMAGE:
            raise InputError(
                f"{path} is not a qtlcli model file, or is damaged. Write one with `qtlcli fit`."
            ) from None


def _entries(path: str | Path, index: dict) -> schema.Index:
    newer = InputError(f"{path} was written by qtlcli {index['qtlcli']}, in a newer format. Upgrade qtlcli.")
    if index["format"] > schema.FORMAT:
        raise newer
    try:
        return msgspec.convert(index, schema.Index)
    except msgspec.ValidationError:
        if index["qtlcli"] != __version__:  # it has a field or a kind of fit that was added later
            raise newer from None
        raise
