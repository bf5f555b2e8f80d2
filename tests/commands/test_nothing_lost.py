"""Users' files survive, damage heals, and every failure names its cause."""

import errno
import fcntl
import json
import os
import resource
import shutil
import time
from xml.etree import ElementTree

import pandas as pd
import pytest

from qtlcli.config import load_settings
from qtlcli.io.results.folder import claim_folder
from qtlcli.kernels import jit
from tests.support import csvs, start


@pytest.fixture
def evaluate(cross):
    return ["evaluate", "-c", cross / "config.yaml", "--model=svr", "--set=cv.folds=3", "--no-report"]


def test_the_config_is_an_input(qtlcli, cross, tmp_path):
    config = shutil.copytree(cross, tmp_path / "data") / "config.yaml"
    before = config.read_bytes()
    for command, out in ((["discretize"], config), (["fit"], config), (["simulate", "cross"], config.parent)):
        assert "overwrite its input" in qtlcli(*command, "-c", config, "-o", out, code=2).stderr
    assert config.read_bytes() == before


@pytest.mark.parametrize("hidden_files", [True, False])
@pytest.mark.parametrize("name", ["scores.csv", "table1.csv"])
def test_a_result_that_the_user_changed_is_neither_replaced_nor_removed(name, hidden_files, qtlcli, evaluate, tmp_path):
    qtlcli(*evaluate, "-o", tmp_path)
    (tmp_path / name).write_text("mine")
    os.utime(tmp_path / name, (0, 0))
    if not hidden_files:
        shutil.rmtree(tmp_path / ".qtlcli")
    again = [*evaluate[:3], "--model=gblup", "--no-report", "-o", tmp_path]
    said = qtlcli(*again, code=2).stderr
    assert (
        f"{name}, which changed" in said and "Cross-validation" not in said and (tmp_path / name).read_text() == "mine"
    )
    (tmp_path / name).rename(tmp_path / "kept.csv")
    qtlcli(*again)
    assert (tmp_path / "kept.csv").read_text() == "mine"


def test_a_folder_with_no_hashes_on_record_is_judged_by_its_times(qtlcli, evaluate, tmp_path):
    qtlcli(*evaluate, "-o", tmp_path)
    ledger = tmp_path / ".qtlcli/written.json"
    ledger.write_text(json.dumps({key: json.loads(ledger.read_text())[key] for key in ("command", "outputs")}))
    os.utime(tmp_path / "scores.csv", (time.time() + 60,) * 2)
    assert "scores.csv, which changed" in qtlcli(*evaluate, "-o", tmp_path, code=2).stderr
    (tmp_path / "scores.csv").unlink()
    qtlcli(*evaluate, "-o", tmp_path)


def test_unbuffered_output_that_is_cut_short_is_an_error(cross, tmp_path):
    with (tmp_path / "out.csv").open("w") as out:
        process = start(
            *("discretize", "-q", "--phenotypes", cross / "phenotypes.csv"),
            environment={"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=out,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
        assert "cannot write" in process.communicate()[1] and process.returncode == 1


def test_a_closed_standard_output_is_named(cross):
    process = start("discretize", "--phenotypes", cross / "phenotypes.csv", preexec_fn=lambda: os.close(1))
    assert "Standard output is closed" in process.communicate()[1] and process.returncode == 2


def add_one(number):
    return number + 1


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_kernel_cache_heals(pattern, kept, monkeypatch, tmp_path):
    monkeypatch.setattr(jit, "_kernel_folder", lambda: tmp_path)
    assert jit.kernel(add_one)(1) == 2
    (path,) = tmp_path.rglob(pattern)
    size = path.stat().st_size
    os.truncate(path, int(kept * size))
    assert jit.kernel(add_one)(2) == 3 and path.stat().st_size > 0.9 * size


def test_each_processor_has_its_own_kernels(monkeypatch):
    ours = jit._kernel_folder.__wrapped__()
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: "another")
    assert jit._kernel_folder.__wrapped__() != ours


def test_damaged_checkpoints_are_done_again(qtlcli, evaluate, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        qtlcli(*evaluate, "-o", tmp_path)
    expected, (emptied, flipped, _) = csvs(tmp_path), sorted(tmp_path.rglob("*.task"))
    emptied.write_bytes(b"")
    flipped.write_bytes(flipped.read_bytes()[:-900] + bytes(8) + flipped.read_bytes()[-892:])
    assert "with 1 of 3 tasks already done" in qtlcli(*evaluate, "-o", tmp_path).stderr and csvs(tmp_path) == expected


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_still_takes_one_run_at_a_time(number, qtlcli, evaluate, monkeypatch, tmp_path):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with claim_folder(tmp_path, "evaluate", []):
        assert "Another qtlcli run" in qtlcli(*evaluate, "-o", tmp_path, code=2).stderr
    qtlcli(*evaluate, "-o", tmp_path)


def test_a_file_name_need_not_be_utf_8(cross, tmp_path):
    path, out = (tmp_path / os.fsdecode(name) for name in (b"ann\xe9e.csv", b"r\xe9sultats"))
    shutil.copy(cross / "phenotypes.csv", path)
    for command in (["check"], ["evaluate", "--model=gblup", "-o", out]):
        process = start(*command, "-c", cross / "config.yaml", "--phenotypes", path, errors="replace")
        assert (process.communicate(), process.returncode)[1] == 0
    assert str(path) in json.loads((out / "run.json").read_text())["inputs"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "--genotypes=~nosuchuser/g.csv"], "no home folder ~nosuchuser"),
        (["check", "--set=data.traits=" + "[" * 2000], "nested too deeply"),
        (["simulate", "families", "--families=1000000000"], "more than the limit"),
        (["check", "--genotypes=a.csv", "--genotypes=b.csv"], "given twice"),
        (["check", "-ca.yaml", "-cb.yaml"], "given twice"),
        (["check", "--set=data.map=a.csv", "--set=data.map=b.csv"], "data.map is set twice"),
    ],
)
def test_bad_usage_names_its_cause(arguments, message, qtlcli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert message in qtlcli(*arguments, code=2).stderr and not list(tmp_path.iterdir())


def test_a_list_that_is_set_twice_gets_both():
    assert load_settings(pairs=["data.missing=-9", "data.missing=[0, x]"]).data.missing == ("-9", "0", "x")
    assert load_settings(pairs=["data.missing=-9", "data.missing=", "data.missing=0"]).data.missing == ("0",)


def test_a_control_character_in_a_name_leaves_the_figures_whole(qtlcli, cross, tmp_path):
    pd.read_csv(cross / "phenotypes.csv").rename(columns={"trait1": "a\x07b"}).to_csv(tmp_path / "p.csv", index=False)
    flags = ["--phenotypes", tmp_path / "p.csv", "--model=gblup", "-o", tmp_path / "out"]
    qtlcli("evaluate", "-c", cross / "config.yaml", *flags)
    assert "a\ufffdb" in "".join(
        ElementTree.parse(tmp_path / "out/figures/observed_predicted.svg").getroot().itertext()
    )


@pytest.mark.parametrize("lost", ["client", "scheduler"])
def test_a_cluster_forgets_a_killed_client_and_a_client_names_a_lost_scheduler(lost, evaluate, tmp_path):
    from distributed import LocalCluster

    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(**options) as cluster:
        process = start(*evaluate, "--scheduler", cluster.scheduler_address, "-o", tmp_path / "out")
        wait_until(lambda: len(cluster.scheduler.tasks) == 4)
        if lost == "client":
            process.kill()
            wait_until(lambda: not cluster.scheduler.tasks)
            assert not [name for name in cluster.scheduler.worker_plugins if "qtlcli" in name]
    said = process.communicate(timeout=90)[1]
    assert lost == "client" or (process.returncode == 1 and "was lost" in said and "unexpected" not in said)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
