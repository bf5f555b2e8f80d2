"""However a genotype file is damaged, reading it gives calls or an input error, and nothing else."""

import gzip
from contextlib import suppress

import numpy as np
import pytest

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.genotypes.read import companions, embedded_phenotypes, read_genotypes
from tests.reading.test_genotypes import random_calls
from tests.reading.writers import WRITERS

ROUNDS = 25
INTRUDERS = [b'"', b"\n", b"\t", b",", b" ", b"\0", b"\xff", b"-", b"#", b"1e999", b"0.5", b"/", b":", b"[", b"99999"]


def damaged(content, random):
    at, kind = random.integers(min(len(content), random.choice([60, 400, 10**6]))), random.integers(7)
    lines = content.split(b"\n")
    row = random.integers(min(len(lines), random.choice([4, 10**6])))
    return [
        content[:at],
        content[:at] + random.bytes(1) + content[at + 1 :],
        content[:at] + content[at + random.integers(1, 40) :],
        content[:at] + INTRUDERS[random.integers(len(INTRUDERS))] + content[at + random.integers(2) :],
        b"\n".join(lines[:row] + lines[row + 1 :]),
        b"\n".join(lines[: row + 1] + lines[row:]),
        b"\n".join([*lines[:row], lines[row][: random.integers(12)], *lines[row + 1 :]]),
    ][kind]


@pytest.mark.parametrize("form", WRITERS)
def test_damage_gives_only_an_input_error(form, tmp_path):
    random = np.random.default_rng(list(form.encode()))
    path = WRITERS[form](random_calls(3), tmp_path)
    files, refused = [path, *companions(path)], 0
    for _ in range(ROUNDS):
        file = files[random.integers(len(files))]
        whole = file.read_bytes()
        inside = file.suffix == ".gz" and random.random() < 0.7
        file.write_bytes(gzip.compress(damaged(gzip.decompress(whole), random)) if inside else damaged(whole, random))
        assert path not in companions(path)
        with suppress(InputError):
            embedded_phenotypes(str(path), Data())
        try:
            read = read_genotypes(path, Data())
        except InputError:
            refused += 1
        else:
            assert read.calls.shape == (len(set(read.markers)), len(set(read.ids)))
            assert ((read.calls <= 240) | (read.calls == 255)).all()
        file.write_bytes(whole)
    assert refused
