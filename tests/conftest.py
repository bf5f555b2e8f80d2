import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from qtlcli.cli import cli
from qtlcli.runtime.pool import one_blas_thread

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["QTLCLI_DEBUG"] = "1"
one_blas_thread()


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


@pytest.fixture(scope="session")
def cross(qtlcli, tmp_path_factory):
    """A small simulated doubled-haploid cross."""
    folder = tmp_path_factory.mktemp("cross")
    sizes = ["--lines=80", "--markers=60", "--chromosomes=3", "--traits=2", "--loci=2", "--heritability=0.8"]
    qtlcli("simulate", "cross", *sizes, "-o", folder)
    return folder


@pytest.fixture(scope="session")
def barley(shared):
    """The flags that name the real barley files."""
    return [f"--{name}={shared}/real/barley/{name}.csv" for name in ("genotypes", "phenotypes", "map")]
