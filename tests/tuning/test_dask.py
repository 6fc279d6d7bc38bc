import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from ensemble.noisy import orders
from joblib import parallel_config
from reference import blobs

from suresvm import AutoClassifier, AutoSVC, TunedSVC, load
from suresvm.parallel import cluster, dispatch
from suresvm.parallel.cluster import on_scheduler, run_tasks

OPTIONS = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


@pytest.fixture
def client():
    with LocalCluster(n_workers=2, **OPTIONS) as local, Client(local) as connected:
        yield connected


def test_an_ensemble_is_the_same_on_a_cluster(client):
    X, y = blobs(300, spread=2)
    expected = AutoSVC().fit(X, y).predict_proba(X.repeat(8, axis=0))
    with parallel_config(backend="dask"):
        found = AutoSVC().fit(X, y).predict_proba(X.repeat(8, axis=0))
    assert client.cluster.scheduler.n_tasks > 10
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.slow
def test_the_folds_of_the_trees_and_the_logistic_member_go_to_the_workers(client, calls_of):
    (table, _), (new, _) = orders(2600), orders(300, seed=1)
    expected = AutoClassifier(target="late", entities=False).fit(table)
    sent = calls_of(dispatch.Dispatcher, "_submit")
    with parallel_config(backend="dask"):
        found = AutoClassifier(target="late", entities=False).fit(table)
    assert sum("trees and logistic" in call.arguments[2] for call in sent) == 3 * 5
    np.testing.assert_allclose(found.predict_proba(new), expected.predict_proba(new), atol=1e-9)


def test_a_worker_killed_during_the_search_changes_nothing(client, cli):
    X, y = blobs(900, 4, spread=1.5)
    tuned = TunedSVC(C=[1, 10], gamma=np.geomspace(0.01, 1, 8))
    expected, killed = tuned.fit(X, y).predict_proba(X.repeat(5, axis=0)), []
    local_scores = tuned.cv_results_["mean_test_score"]
    process_of = client.run(lambda: __import__("os").getpid())

    def kill_a_busy_worker():
        for _ in range(6000):
            if busy := [worker for worker, tasks in client.processing().items() if tasks]:
                psutil.Process(process_of[busy[0]]).kill()
                return killed.append(busy[0])
            time.sleep(0.005)
        return None

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    with parallel_config(backend="dask"):
        tuned.fit(X, y)
        killer.join()
        proba = tuned.predict_proba(X.repeat(5, axis=0))
    assert killed
    assert killed[0] not in client.scheduler_info()["workers"]
    np.testing.assert_array_equal(tuned.cv_results_["mean_test_score"], local_scores)
    np.testing.assert_allclose(proba, expected, atol=1e-12)

    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=y)
    pd.concat([frame] * 3).to_csv("data.csv", index=False)
    done, address = client.cluster.scheduler.n_tasks, client.scheduler.address
    cli(f"train data.csv -o m.svm --C 1,10 --gamma 1,3 --scheduler {address}")
    written = cli(f"predict m.svm data.csv --scheduler {address}").frame()
    assert client.cluster.scheduler.n_tasks >= done + 4
    np.testing.assert_array_equal(written.prediction[:900], load("m.svm").predict(frame))


def test_an_unreachable_scheduler_is_an_error(cli, iris):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and nothing listens
        command = f"train iris.csv -o m.svm --scheduler 127.0.0.1:{ours.getsockname()[1]}"
        assert cli(command, check=False).fails_with("Cannot reach a Dask scheduler")


@pytest.mark.slow
def test_the_only_copy_of_the_shared_data_may_die_with_its_worker(client, tmp_path):
    began = tmp_path / "began"

    def work(shared, task):
        if not began.exists():
            (tmp_path / "draft").write_text(str(os.getpid()))
            (tmp_path / "draft").rename(began)
            time.sleep(600)
        return shared.C[task]

    def kill_once_there_is_one_copy():
        while not began.exists() or sum(map(len, client.who_has().values())) > 1:
            time.sleep(0.05)
        psutil.Process(int(began.read_text())).kill()

    threading.Thread(target=kill_once_there_is_one_copy, daemon=True).start()
    with on_scheduler(client.scheduler.address):
        assert list(run_tasks(work, TunedSVC(C=[7]), [0])) == [7]


def test_one_worker_with_one_thread_searches_and_its_loss_is_an_error(monkeypatch):
    X, y = blobs(200, 3)
    tuned = TunedSVC(C=[1, 10], gamma=[0.1, 1])
    expected = tuned.fit(X, y).cv_results_["mean_test_score"]
    monkeypatch.setattr(cluster, "_PATIENCE_WITHOUT_WORKERS", 1)
    with LocalCluster(n_workers=1, **OPTIONS) as local, on_scheduler(local.scheduler_address):
        np.testing.assert_array_equal(tuned.fit(X, y).cv_results_["mean_test_score"], expected)
        assert local.scheduler.n_tasks >= 2
        with pytest.raises(ZeroDivisionError):
            list(run_tasks(lambda _, task: 1 / task, tuned, [1, 0]))
        local.scale(0)
        local.sync(local._correct_state)
        with pytest.raises(ConnectionError, match="no workers"):
            tuned.fit(X, y)


SCHEDULER = """
import time
from distributed import LocalCluster
local = LocalCluster(
    n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", host="127.0.0.1",
    dashboard_address=None,
)
print(local.scheduler_address, flush=True)
while local.scheduler.n_tasks < 2:
    time.sleep(0.01)
import os; os._exit(1)
"""


def test_a_lost_scheduler_is_a_one_line_error(tmp_path):
    X, y = blobs(3000, 4, spread=1.5)
    pd.DataFrame(X, columns=list("abcd")).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    options = {"stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with subprocess.Popen([sys.executable, "-c", SCHEDULER], **options) as scheduler:
        command = [sys.executable, "-m", "suresvm", "train", "t.csv", "-o", "m.svm", "--scheduler"]
        address = scheduler.stdout.readline().strip()
        done = subprocess.run([*command, address], stderr=subprocess.PIPE, timeout=200, **options)
    told = [line for line in done.stderr.splitlines() if not line.startswith(("Train", "Tuning"))]
    assert (done.returncode, told) == (1, ["Error: The connection to the Dask scheduler was lost."])
