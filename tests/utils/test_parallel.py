"""A Dask cluster of separate processes on this machine gives the results of one process."""

import os
import signal
import socket
from functools import partial

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import alcore as al
from alcore._utils import parallel
from alcore.base.splits import Split
from alcore.study import cli, draw
from alcore.study.experiments.verdict import fewer_choices

QUERIES = ["random", "local", "local_c", "max_marginal"]


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def simulate():
    data = al.make_synthetic(200, kappa=0.3)
    options = {"unit": "variable", "schedule": [20, 60, 200], "cv": 2, "progress": False}
    return partial(al.simulate, al.Perceptron(data.structure), data.X, data.y, **options)


def test_the_verdict_counts_choices_under_a_cluster_too(client):
    drawn = draw("kappa=0.3", 0, 50, 10)
    with joblib.parallel_config("dask"):
        found = fewer_choices(drawn, 0)
    assert found == fewer_choices(drawn, 0) > 0


def test_a_cluster_gives_the_serial_results(client, simulate):
    metrics = {"process": lambda *_: os.getpid()}
    serial = simulate(queries=QUERIES, metrics=metrics)
    with joblib.parallel_config("dask"):
        spread = simulate(queries=QUERIES, metrics=metrics)
        assert set(simulate(metrics=metrics, n_jobs=1)["process"]) == {os.getpid()}
    assert set(spread.pop("process")) <= set(client.run(os.getpid).values())
    pd.testing.assert_frame_equal(spread, serial.drop(columns="process"), check_exact=True)


def test_the_data_is_not_sent_with_each_task(client, simulate, monkeypatch):
    copies, counts = [], []
    monkeypatch.setattr(Split, "__getstate__", lambda x: copies.append(1) or vars(x), raising=False)
    for queries in (QUERIES[:1], QUERIES):
        copies.clear()
        with joblib.parallel_config("dask"):
            simulate(queries=queries)
        counts.append(len(copies))
    assert 0 < counts[1] == counts[0]


def test_a_killed_worker_changes_no_result(client, simulate, tmp_path):
    armed = tmp_path / "armed"

    def fatal(pool):
        if pool.revealed.sum() == 60:
            try:
                armed.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return pool.margin

    serial = simulate(queries=[fatal, *QUERIES])
    before = set(client.run(os.getpid).values())
    armed.touch()
    with joblib.parallel_config("dask"):
        spread = simulate(queries=[fatal, *QUERIES])
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    pd.testing.assert_frame_equal(spread, serial, check_exact=True)


def test_an_error_on_a_worker_reaches_the_caller(client, simulate):
    with joblib.parallel_config("dask"), pytest.raises(ValueError, match="one priority for each"):
        simulate(queries=lambda pool: [0.0])


def test_a_worker_with_other_sources_is_refused(client, simulate, monkeypatch):
    monkeypatch.setattr(parallel, "source_digest", lambda: "other")
    with joblib.parallel_config("dask"), pytest.raises(RuntimeError, match="same version"):
        simulate()


def test_the_command_uses_the_cluster(client, tmp_path, monkeypatch):
    def figure(name, *where):
        assert (
            cli.main(
                ["reproduce", "--quick", "--only", "12", "--out", str(tmp_path / name), *where]
            )
            == 0
        )
        return (tmp_path / name / "stopping.csv").read_bytes()

    def n_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    serial, before = figure("serial", "--jobs", "1"), n_done()
    cache = tmp_path / "cache"  # without stored runs, but with the kernels
    cache.mkdir()
    (cache / "kernels").symlink_to(al._utils.caching.cache_folder() / "kernels")
    monkeypatch.setenv("ALCORE_CACHE", str(cache))
    monkeypatch.setenv("ALCORE_SCHEDULER", "")  # the command sets it, and this takes it back
    assert figure("cluster", "--scheduler", client.scheduler.address) == serial
    assert n_done() - before > 5


def test_an_unreachable_scheduler_is_an_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(parallel, "PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(SystemExit):
            cli.main(["reproduce", "--scheduler", address, "--out", str(tmp_path / "out")])
    assert f"cannot reach a Dask scheduler at {address!r}" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_empty_address_does_not_mean_this_machine(tmp_path, capsys):
    with pytest.raises(SystemExit):
        cli.main(["reproduce", "--scheduler", "", "--out", str(tmp_path)])
    assert "address is empty" in capsys.readouterr().err
