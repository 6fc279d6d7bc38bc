import socket
import threading
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from reference import blobs

from suresvm import TunedSVC, load


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connected:
        yield connected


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
