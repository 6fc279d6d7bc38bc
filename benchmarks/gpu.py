"""The GPU beside this machine's cores, and beside cuML and ThunderSVM if they are installed."""

import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np

import suresvm
from benchmarks import contenders
from benchmarks.augmented import load_augmented
from benchmarks.data import Task, load_task
from benchmarks.markdown import header, row, times
from benchmarks.measure import isolated, measure, seconds
from suresvm.parallel import cuda

_THREADS = (1, 4, 16)
_VALUES_A_TILE = 2**28


def run(options: Namespace) -> None:
    try:
        print(isolated(_device_name))
    except (ImportError, ValueError) as error:
        raise SystemExit(error) from None
    for name in options.sets or ("mnist",):
        compare(name, partial(load_task, options.data, name), "ovo")
    if not options.sets:
        for code in ("ovo", "ova"):
            compare(f"195,000 x 132, {code}", partial(load_augmented, options.data, 195_000), code)


def _device_name() -> str:
    cuda.check_usable()
    import torch
    import triton

    name = "Triton's interpreter" if cuda.is_interpreted() else torch.cuda.get_device_name()
    return f"{name}, PyTorch {torch.__version__}, Triton {triton.__version__}"


def compare(title: str, load: Callable[[], Task], code: str) -> None:
    """Every time begins and ends with arrays in the CPU's memory."""
    header(title, "", "fit, s", "/ the GPU's", "predict, s", "/ the GPU's", "error", "log-loss")
    makers = {"suresvm, GPU": partial(contenders.ours, code=code, device="cuda")}
    for n_jobs in sorted({min(n_jobs, os.cpu_count()) for n_jobs in _THREADS}):
        makers[f"suresvm, n_jobs={n_jobs}"] = partial(contenders.ours, code=code, n_jobs=n_jobs)
    if code == "ovo":  # they have no other
        makers |= {name: make for name, (module, make) in _PEERS.items() if find_spec(module)}
    ours = None
    for name, make in makers.items():
        own = isolated(measure, make, load)
        ours = ours or own
        fitting = (own.fit, times(own.fit / ours.fit))
        predicting = (own.predict, times(own.predict / ours.predict))
        row(name, *fitting, *predicting, f"{own.error:.2%}", own.log_loss)

    others = {"the floor: vectors x rows, once": isolated(_floor, ours.n_vectors, load)}
    with tempfile.TemporaryDirectory() as cache:
        others["cold start, with compilation"] = isolated(_first_fit, load, code, cache)
        others["cold start, compiled before"] = isolated(_first_fit, load, code, cache)
    for name, took in others.items():
        row(name, took, times(took / ours.fit), *[""] * 4)


def _floor(n_vectors: int, load: Callable[[], Task]) -> float:
    """One float16 product and exponential by PyTorch, on rows that are on the device already."""
    rows = cuda.upload(load().X).half()
    rows /= rows.norm(dim=1).max()

    def once() -> float:
        for some in rows.split(max(_VALUES_A_TILE // n_vectors, 1)):
            tile = (some @ rows[:n_vectors].T).exp_()
        return float(tile[0, 0])  # which waits for the device

    once()
    return seconds(once)


def _first_fit(load: Callable[[], Task], code: str, cache: str) -> float:
    """In a new process: with importing PyTorch, and waking the device."""
    os.environ["TRITON_CACHE_DIR"] = cache
    task, began = load(), time.perf_counter()
    suresvm.SVC(**task.arguments, code=code, device="cuda").fit(task.X, task.y)
    return time.perf_counter() - began


def _cuml(task: Task):
    from cuml.svm import SVC
    from sklearn.calibration import CalibratedClassifierCV

    svc = SVC(**task.arguments, cache_size=contenders.CACHE_MB, output_type="numpy")
    return CalibratedClassifierCV(svc, ensemble=False), np.float32


def _thundersvm(task: Task):
    from thundersvm import SVC

    return SVC(**task.arguments, probability=True), np.float32


_PEERS = {
    "CalibratedClassifierCV(cuML)": ("cuml", _cuml),
    "ThunderSVM, with probabilities": ("thundersvm", _thundersvm),
}
