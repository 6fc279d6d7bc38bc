import gc
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from reference import blobs, gram
from scipy import sparse

from suresvm import SVC, AutoSVC, RejectClassifier, TunedSVC, load, save
from suresvm.parallel import cuda

UNINSTALL = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in {names!r}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
"""


def without_a_gpu(code, *arguments, absent=()):
    variables = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    variables["CUDA_VISIBLE_DEVICES"] = ""
    command = [sys.executable, "-c", UNINSTALL.format(names=absent) + code, *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture
def predictions(back_end, calls_of):
    return calls_of(back_end.margins.Predictor, "add_margins")


@pytest.mark.parametrize(
    "fitted",
    [
        SVC(kernel="poly", code="ova"),
        SVC(C=1e5, gamma=1e-3, decision_function_shape="ovo"),
        TunedSVC(C=1, gamma=[0.1, 1], scope="mixture"),
        TunedSVC(SVC(probability=False), C=1, gamma=[0.1, 1], scope="per-machine"),
        AutoSVC(),
    ],
    ids=["poly", "large C", "mixture", "votes", "auto"],
)
def test_any_fitted_model_predicts_there_as_on_the_cpu(predictions, fitted):
    (X, y), (T, _) = blobs(60), blobs(300, seed=1)
    fitted.fit(X, y)
    finest = "predict_proba" if isinstance(fitted, AutoSVC) else "margins"
    expected = {name: getattr(fitted, name)(T) for name in (finest, "decision_function", "predict")}
    assert not predictions
    fitted.set_params(device="cuda")
    for method, own in expected.items():
        predictions.clear()
        np.testing.assert_allclose(getattr(fitted, method)(T), own, atol=1e-3)
        assert predictions
    of_sparse = getattr(fitted, finest)(sparse.csr_array(T[:1]))
    np.testing.assert_allclose(of_sparse, expected[finest][:1], atol=1e-3)


def test_threads_share_one_upload_and_any_layout_of_rows_will_do(back_end, calls_of):
    uploads, (T, _) = calls_of(back_end.margins.Predictor, "__init__"), blobs(1200, seed=1)
    svc = SVC(n_jobs=4).fit(*blobs(30))
    expected = svc.margins(T)
    svc.set_params(device="cuda")
    np.testing.assert_allclose(svc.margins(np.asfortranarray(T)), expected, atol=1e-4)
    np.testing.assert_allclose(svc.margins(T[::-1][:1]), expected[-1:], atol=1e-4)
    assert len(uploads) == 1
    with pytest.raises(ValueError, match="device must be one of 'cpu', 'cuda'"):
        svc.set_params(device="cuda:0").predict(T)


def test_margins_keep_one_tile_alive_at_a_time(back_end, monkeypatch):
    X, y = blobs(60)
    svc, values, tiles, alive = SVC().fit(X, y), back_end.tiles.values, [], []
    expected = svc.margins(X)

    def watched(*arguments):
        gc.collect()  # Triton's interpreter leaves its arguments in cycles
        alive.append(sum(not tile.expired() for tile in tiles))
        tile = values(*arguments)
        tiles.append(
            back_end.torch.multiprocessing.reductions.StorageWeakRef(tile.untyped_storage())
        )
        return tile

    monkeypatch.setattr(back_end.tiles, "values", watched)
    monkeypatch.setattr(back_end.margins, "_MOST_BYTES", 8 * 20 * (len(svc.support_) + 3))
    np.testing.assert_allclose(svc.set_params(device="cuda").margins(X), expected, atol=1e-4)
    assert alive == [0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (RuntimeError, "Cannot re-initialize CUDA in a forked subprocess"),
        (AssertionError, "libcuda cannot be found"),
    ],
)
def test_a_gpu_that_will_not_start_stops_a_fit_but_no_prediction(
    back_end, monkeypatch, kind, cause
):
    def refuse(*_):
        raise kind(f"{cause}\nMore.")

    X, y = blobs(30)
    svc = SVC().fit(X, y).set_params(device="cuda")
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setattr(cuda, "has_driver", lambda: True)
    monkeypatch.setattr(cuda, "_index", refuse)
    monkeypatch.setattr(back_end.torch.cuda, "is_available", lambda: True)
    with pytest.warns(UserWarning, match="The CPU predicts, since no GPU can be used"):
        assert svc.score(X, y) > 0.9
    with pytest.raises(ValueError, match=f"cannot be started: {cause}$"):
        svc.fit(X, y)


def test_a_reject_rule_measures_novelty_there(predictions):
    X, y = blobs(60)
    T = np.vstack([blobs(40, seed=1)[0], X[:3] + 50])
    ours, usual = (
        RejectClassifier(TunedSVC(SVC(device=device), 1, 0.2), threshold=0.8, novelty=0.05)
        .fit(X, y)
        .decide(T)
        for device in ("cuda", "cpu")
    )
    assert ours.reason.tolist() == usual.reason.tolist()
    assert set(ours.reason[-3:]) == {"novel"}
    assert predictions


def test_the_pool_trains_there(back_end, calls_of):
    solvers = calls_of(back_end.solver.CudaSolver, "__init__")
    X, y = blobs(12, 2, 2, spread=0.5)
    ours, usual = (AutoSVC(device=device).fit(X, y) for device in ("cuda", "cpu"))
    assert {call.arguments[1].kernel.name for call in solvers} == {
        "rbf",
        "exponential",
        "laplacian",
    }
    np.testing.assert_allclose(ours.predict_proba(X), usual.predict_proba(X), atol=0.01)


def test_the_model_is_an_ordinary_one(tmp_path):
    X, y = blobs(40)
    svc = SVC(device="cuda").fit(X, y)
    np.savez(tmp_path / "rows", X=X, proba=svc.predict_proba(X))
    save(svc, tmp_path / "m.svm")
    (tmp_path / "m.pickle").write_bytes(pickle.dumps(svc))
    assert load(tmp_path / "m.svm").get_params() == svc.get_params()
    code = """
import pathlib, pickle, sys, numpy as np, suresvm
folder = pathlib.Path(sys.argv[1])
rows = np.load(folder / "rows.npz")
for svc in suresvm.load(folder / "m.svm"), pickle.loads((folder / "m.pickle").read_bytes()):
    np.testing.assert_allclose(svc.predict_proba(rows["X"]), rows["proba"], atol=1e-4)
"""
    result = without_a_gpu(code, tmp_path, absent=["torch", "triton"])
    assert result.returncode == 0, result.stderr
    assert "The CPU predicts, since" in result.stderr


@pytest.mark.parametrize(
    ("kernel", "layout", "cause"),
    [
        ("rbf", sparse.csr_array, "only dense rows"),
        (gram, np.asarray, "only the built-in kernels"),
        ("precomputed", lambda X: gram(X, X), "only the built-in kernels"),
    ],
)
def test_what_it_cannot_do_falls_back_with_a_warning(kernel, layout, cause):
    X, y = blobs(40)
    with pytest.warns(UserWarning, match=f"The CPU trains, since .*{cause}"):
        svc = SVC(kernel=kernel, device="cuda").fit(layout(X), y)
    with pytest.warns(UserWarning, match=f"The CPU predicts, since .*{cause}"):
        found = svc.predict_proba(layout(X))
    assert (found == SVC(kernel=kernel).fit(layout(X), y).predict_proba(layout(X))).all()


def test_the_commands_take_a_device(back_end, calls_of, predictions, cli, iris):
    solves = calls_of(back_end.solver.CudaSolver, "solve")
    iris[::3].to_csv("few.csv", index=False)
    cli("train few.csv -o m.svm --C 1 --gamma 1 --device cuda --test iris.csv")
    del predictions[:-1]  # they found the important columns
    assert (len(solves) > 0, len(predictions[0].arguments[1])) == (True, len(iris))
    found = cli("predict m.svm iris.csv --device cuda").frame()
    evaluated = cli("evaluate m.svm iris.csv --device cuda").out
    assert len(predictions) == 3
    pd.testing.assert_frame_equal(found, cli("predict m.svm iris.csv").frame(), atol=1e-4)
    assert evaluated == cli("evaluate m.svm iris.csv").out
    assert len(predictions) == 3
    assert cli("predict m.svm iris.csv --device gpu", check=False).fails_with("'cpu', 'cuda'")


@pytest.mark.parametrize("absent", ["gpu", "torch", "triton"])
def test_what_is_missing_is_said_in_one_line(cli, iris, absent):
    cli("train iris.csv -o m.svm --C 1 --gamma 1")
    code = """
from suresvm.cli.main import run
for command in "train iris.csv -o new.svm", "predict m.svm iris.csv", "evaluate m.svm iris.csv":
    assert run([*command.split(), "--device", "cuda"]) == 1
"""
    result = without_a_gpu(code, absent=[absent])
    assert result.returncode == 0, result.stderr
    cause = "needs a GPU" if absent == "gpu" else "suresvm[cuda]"
    assert [cause in line for line in result.stderr.splitlines()] == [True] * 3


def test_too_little_device_memory_is_said_in_one_line(back_end, monkeypatch, cli, iris):
    def refuse(*_):
        raise back_end.torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.\nGPU 0")

    monkeypatch.setattr(back_end.tiles, "values", refuse)
    result = cli("train iris.csv -o m.svm --device cuda", check=False)
    assert result.fails_with("The GPU has too little free memory")
    assert "Tried" not in result.err


@pytest.mark.gpu
def test_a_full_gpu_is_said_so(back_end):
    back_end.torch.cuda.empty_cache()
    back_end.torch.cuda.set_per_process_memory_fraction(1e-5)
    try:
        with pytest.raises(MemoryError, match="The GPU has too little free memory"):
            SVC(device="cuda").fit(*blobs(20_000, features=200))
    finally:
        back_end.torch.cuda.set_per_process_memory_fraction(1.0)


def test_the_cpu_imports_neither_library(iris, tmp_path):
    code = """
import os, sys
from suresvm.cli.main import run
os.chdir(sys.argv[1])
assert run("train iris.csv -o m.svm".split()) == run("predict m.svm iris.csv".split()) == 0
assert not {"torch", "triton"} & set(sys.modules)
"""
    result = without_a_gpu(code, tmp_path)
    assert result.returncode == 0, result.stderr
