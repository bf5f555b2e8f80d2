"""Runs that are killed, starved, doubled or left without a terminal."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest

from qtlcli.io.results.folder import claim_folder
from tests.support import csvs, start


@pytest.fixture(scope="module")
def job(cross):
    models = ["--model=nd-svm", "--model=nd-bayes", "--set=sweeps=200", "--set=cv.inner_folds=2"]
    return ["evaluate", "-c", cross / "config.yaml", *models, "--repeats=2", "--no-report"]


@pytest.fixture(scope="module")
def expected(qtlcli, job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    qtlcli(*job, "-j1", "-o", folder)
    return csvs(folder)


def wait_for_work(process, out, tasks=1):
    while len(list(out.glob(".qtlcli/work/*/*.task"))) < tasks:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def test_killed_at_random_moments_it_ends_the_same(qtlcli, job, expected, tmp_path):
    began = time.monotonic()
    assert start(*job, "-o", tmp_path / "timed").wait() == 0
    duration, moments = time.monotonic() - began, random.Random(1)
    for attempt in range(20):
        out = tmp_path / str(attempt)
        with start(*job, "-o", out) as process:
            time.sleep(moments.uniform(0.3, 1.05) * duration)
            process.kill()
        assert all(content == expected[name] for name, content in csvs(out).items())
        assert not (out / "run.json").exists() or csvs(out) == expected
        qtlcli(*job, "-o", out)
        assert csvs(out) == expected


@pytest.mark.parametrize(("change", "resumes"), [("-j2", True), ("--seed=2", False)])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_and_only_the_same_run_resumes(number, change, resumes, qtlcli, job, expected, tmp_path):
    process = start(*job, "-j1", "-o", tmp_path)
    wait_for_work(process, tmp_path, tasks=2)
    process.send_signal(number)
    said = process.communicate()[1]
    assert process.returncode == 128 + number and "Traceback" not in said and not csvs(tmp_path)
    assert ("resuming" in qtlcli(*job, change, "-o", tmp_path).stderr) == resumes == (csvs(tmp_path) == expected)


def test_a_second_run_on_a_folder_exits_at_once(job, tmp_path):
    with claim_folder(tmp_path, "evaluate", []):
        process = start(*job, "-o", tmp_path)
        assert "Another qtlcli run" in process.communicate()[1] and process.returncode == 2


def test_only_our_own_files_are_replaced(qtlcli, cross, tmp_path):
    command = ["evaluate", "-c", cross / "config.yaml", "--set=cv.folds=3", "-o", tmp_path]
    (tmp_path / "scores.csv").write_text("mine")
    assert "did not write" in qtlcli(*command, code=2).stderr
    (tmp_path / "scores.csv").rename(tmp_path / "notes.csv")
    qtlcli(*command, "--model=svr")
    assert "overwrite its input" in qtlcli(*command, "--folds-file", tmp_path / "folds.csv", code=2).stderr
    assert "results of `qtlcli evaluate`" in qtlcli("select", *command[1:], code=2).stderr
    qtlcli(*command, "--model=lr", "--no-report")
    left = {path.name for path in tmp_path.iterdir()}
    assert {"notes.csv", "table2.csv"} <= left and not {"table1.csv", "report.html", "figures"} & left
    shutil.copy(cross / "phenotypes.csv", mine := tmp_path / "p.csv")
    assert "overwrite its input" in qtlcli("discretize", "--phenotypes", mine, "-o", mine, code=2).stderr


def test_a_failed_write_is_one_line_and_keeps_the_previous_results(qtlcli, job, expected, tmp_path):
    qtlcli(*job, "-o", tmp_path)
    limit = len(expected["predictions.csv"]) // 2
    process = start(
        *job,
        "-q",
        "--seed=2",
        "-o",
        tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    said = process.communicate()[1]
    assert process.returncode == 1 and said.count("\n") == 1 and "cannot write" in said
    assert csvs(tmp_path) == expected and (tmp_path / "run.json").exists()


@pytest.mark.parametrize("target", ["closed pipe", "/dev/full"])
def test_a_closed_pipe_or_a_full_disk_is_one_line(target, cross):
    reader, writer = (
        os.pipe() if target == "closed pipe" else (os.open(os.devnull, os.O_RDONLY), os.open(target, os.O_WRONLY))
    )
    os.close(reader)
    process = start("discretize", "-q", "--phenotypes", cross / "phenotypes.csv", stdout=writer)
    said = process.communicate()[1]
    os.close(writer)
    assert process.returncode == 1 and said.count("\n") == 1 and said.startswith("qtlcli: error:")


def test_quiet_in_an_empty_environment_prints_nothing(cross, tmp_path):
    command = ["evaluate", "-c", cross / "config.yaml", "--model=gblup", "--quiet", "-o", tmp_path]
    process = start(*command, environment={})
    assert process.communicate() == ("", "") and process.returncode == 0 and (tmp_path / "report.html").exists()


def test_jobs_bounds_the_threads(job, tmp_path):
    import psutil

    process = start(*job, "-j1", "-o", tmp_path)
    wait_for_work(process, tmp_path)
    assert psutil.Process(process.pid).num_threads() <= 2  # one works while the main thread waits
    process.communicate()


def test_help_imports_nothing_heavy():
    process = start("evaluate", "--help", environment={"PYTHONPROFILEIMPORTTIME": "1"})
    shown, imported = process.communicate()
    assert "--scheduler" in shown and "click" in imported and "numpy" not in imported


def test_a_dask_cluster_gives_the_same_even_if_it_loses_a_worker(qtlcli, job, expected, tmp_path):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, local_directory=tmp_path / "dask") as cluster, Client(cluster) as client:
        flags = ["--scheduler", cluster.scheduler_address]
        qtlcli(*job, *flags, "-o", tmp_path / "whole")
        victim = next(iter(client.run(os.getpid).values()))
        process = start(*job, *flags, "-o", tmp_path / "wounded")
        wait_for_work(process, tmp_path / "wounded", tasks=2)
        os.kill(victim, signal.SIGKILL)
        assert process.wait() == 0, process.stderr.read()
    assert csvs(tmp_path / "whole") == csvs(tmp_path / "wounded") == expected


def test_an_input_may_be_a_pipe(job, expected, cross, tmp_path):
    process = start(*job, "--phenotypes=/dev/stdin", "-o", tmp_path, stdin=subprocess.PIPE)
    process.communicate((cross / "phenotypes.csv").read_text())
    assert csvs(tmp_path) == expected
