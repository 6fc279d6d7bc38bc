"""Fit time, predict time, peak memory, error and log-loss, beside each peer."""

import math
from argparse import Namespace
from functools import partial

from benchmarks import contenders
from benchmarks.data import CLEAN, SETTINGS, load_task
from benchmarks.floor import floor_seconds
from benchmarks.markdown import geometric_mean, header, row, times
from benchmarks.measure import Measurement, in_turns, isolated, measure


def run(options: Namespace) -> None:
    ratios = {name: _one_set(name, options) for name in options.sets or SETTINGS}
    header(
        "suresvm against the best peer",
        "data",
        "calibrated fit, faster by",
        "than a fit without probabilities",
        "predict_proba, faster by",
        "log-loss / SVC(probability=True)'s",
    )
    for name, values in ratios.items():
        row(name, *map(times, values))
    if clean := [values for name, values in ratios.items() if name in CLEAN]:
        means = map(geometric_mean, zip(*clean, strict=True))
        row("geometric mean, without segment and bank", *map(times, means))


def _one_set(name: str, options: Namespace) -> tuple[float, ...]:
    load = partial(load_task, options.data, name)
    header(name, "", "fit, s", "/ ours", "predict, s", "/ ours", "peak MB", "error", "log-loss")
    makers = {
        peer: make
        for peer, make in contenders.PEERS.items()
        if not name.startswith(("mnist", "bank")) or "intelex" in peer or options.slow
    }
    peers = in_turns({"suresvm": contenders.ours} | makers, load)
    ours = peers.pop("suresvm")
    _show("suresvm", ours, ours)
    if name == "mnist":
        small = isolated(measure, partial(contenders.ours, cache_size=500), load)
        _show("suresvm, cache_size=500", small, ours)
        floor = isolated(floor_seconds, ours.n_vectors, 60_000, 784)
        row("the floor: vectors x rows, once", floor, times(floor / ours.fit), *[""] * 5)
    for peer, measurement in peers.items():
        _show(peer, measurement, ours)
    calibrated = [m for m in peers.values() if not math.isnan(m.log_loss)]
    plain = [m for m in peers.values() if math.isnan(m.log_loss)]
    libsvm = peers.get("SVC(probability=True)")
    return (
        min((m.fit for m in calibrated), default=math.nan) / ours.fit,
        min((m.fit for m in plain), default=math.nan) / ours.fit,
        min((m.predict for m in calibrated), default=math.nan) / ours.predict,
        ours.log_loss / libsvm.log_loss if libsvm else math.nan,
    )


def _show(name: str, m: Measurement, ours: Measurement) -> None:
    speeds = (m.fit, times(m.fit / ours.fit), m.predict, times(m.predict / ours.predict))
    row(name, *speeds, round(m.megabytes), f"{m.error:.2%}", m.log_loss)
