"""Tables in any supported convention read back exactly or are refused, and damaged files give only input errors."""

import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.phenotypes import read_phenotypes, row_ids

PACKERS = {".csv": bytes, ".csv.gz": gzip.compress, ".csv.bz2": bz2.compress, ".csv.xz": lzma.compress}
NAMES = st.text("abzLÉçí07 ,;|\"'-", min_size=1, max_size=6).map(lambda name: f"L{name}x")
VALUES = st.none() | st.one_of(
    st.floats(-900, 1e7, allow_subnormal=False),
    st.integers(-900, 2_000_000).map(float),
    st.integers(1, 999_999).map(lambda number: number / 1000),
)
ROWS = st.lists(st.tuples(NAMES, st.sampled_from(["", "ND", "two\nlines", '6" tall']), VALUES, VALUES), min_size=2)
PLOTS = pd.DataFrame({"id": [f"L{n}" for n in range(60)], "note": "a, b", "y": np.arange(60) / 7, "z": 1.5})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


def read_back(source, options):
    table = read_phenotypes(source, options)
    values = [[None if np.isnan(value) else value for value in table.numbers(name)] for name in ("y", "z")]
    return list(zip(row_ids(table, options, ())[1], *values))


def spelt(value, decimal, grouped, missing):
    if value is None:
        return missing
    text = format(int(value) if value.is_integer() else value, "," if grouped else "")
    return text.translate(str.maketrans(".,", ",.")) if decimal == "comma" else text


@settings(max_examples=300)
@given(
    rows=ROWS,
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(["point", "comma"]),
    stated=st.booleans(),
    grouped=st.booleans(),
    missing=st.sampled_from(["", "NA", ".", "-999", "ND"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Yield trial\n\n", "# exported\n"]),
    suffix=st.sampled_from(list(PACKERS)),
)
def test_text_reads_back(
    folder, rows, delimiter, decimal, stated, grouped, missing, quoting, end, encoding, title, suffix
):
    # Left unstated, a lone 1.234 is documented to have a decimal point.
    stated = stated or (grouped and decimal == "comma")
    text = io.StringIO()
    cells = [(name, note, *(spelt(value, decimal, grouped, missing) for value in pair)) for name, note, *pair in rows]
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=end).writerows(
        [("id", "note", "y", "z"), *cells]
    )
    path = folder / f"p{suffix}"
    path.write_bytes(PACKERS[suffix]((title + text.getvalue()).encode(encoding)))
    try:
        read = read_back(str(path), Data(decimal=decimal if stated else None))
    except InputError as error:
        assert not stated and "data.decimal" in str(error)
        read = read_back(str(path), Data(decimal=decimal))
    assert read == [(name, y, z) for name, _, y, z in rows]


@given(rows=ROWS, decimal=st.sampled_from([None, "point", "comma"]))
def test_typed_cells_read_back(folder, rows, decimal):
    frame = pd.DataFrame(rows, columns=["id", "note", "y", "z"])
    assert read_back(Frame.of(frame, "phenotypes"), Data(decimal=decimal)) == [(name, y, z) for name, _, y, z in rows]
    frame.to_excel(folder / "p.xlsx", index=False)
    stored = [(name, *(value and float(f"{value:.16g}") for value in pair)) for name, _, *pair in rows]
    assert read_back(str(folder / "p.xlsx"), Data(decimal=decimal)) == stored


@pytest.fixture(scope="module")
def whole_files():
    PLOTS.to_excel(book := io.BytesIO(), index=False)
    text = PLOTS.to_csv(index=False).encode()
    return {suffix: pack(text) for suffix, pack in PACKERS.items()} | {".xlsx": book.getvalue()}


@pytest.mark.parametrize("suffix", [*PACKERS, ".xlsx"])
@settings(max_examples=120)
@given(at=st.integers(0, 999), lost=st.sampled_from([0, 1, 7, 10**6]), put=st.binary(max_size=3))
def test_damage_gives_only_an_input_error(folder, whole_files, suffix, at, lost, put):
    whole, path = whole_files[suffix], folder / f"damaged{suffix}"
    start = at * len(whole) // 1000
    path.write_bytes(whole[:start] + put + whole[start + lost :])
    try:
        read = read_back(str(path), Data()) if suffix != ".csv" else read_phenotypes(str(path), Data()).lines
    except InputError as error:
        assert path.name in str(error)
    else:  # plain text has no checksum; elsewhere the damage must have missed the table
        assert len(read) <= 61 if suffix == ".csv" else [row[0] for row in read] == PLOTS["id"].tolist()
        assert suffix == ".csv" or np.allclose([row[1] for row in read], PLOTS["y"], rtol=1e-15, atol=0)
