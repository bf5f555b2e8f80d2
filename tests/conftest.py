import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from qtlcli.cli import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["QTLCLI_DEBUG"] = "1"


@pytest.fixture(scope="session")
def shared():
    """The folder that holds `real/` and `reference/`."""
    folder = os.environ.get("QTLCLI_TEST_DATA")
    if not folder:
        pytest.skip("QTLCLI_TEST_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def qtlcli():
    """Run a command in this process, and insist on its exit code."""

    def run(*arguments, code=0):
        result = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return run
