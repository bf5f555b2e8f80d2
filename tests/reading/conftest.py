"""Saving a table, and reading it as phenotypes."""

import pytest

from qtlcli.config.schema import Data
from tests.reading.tables import understood


@pytest.fixture
def save(tmp_path):
    def write(content, name="p.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write


@pytest.fixture
def read(save):
    return lambda content, known=(), **options: understood(save(content), Data(**options), known)
