"""Milgram's 195,000 rows beside the floor and the peers, and if slow a million rows in 4 GB."""

from argparse import Namespace
from functools import partial

from benchmarks import contenders
from benchmarks.augmented import load_augmented
from benchmarks.floor import floor_seconds
from benchmarks.markdown import header, row, times
from benchmarks.measure import isolated, measure


def run(options: Namespace) -> None:
    columns = ("rows", "", "fit, s", "/ the floor", "support vectors", "peak MB", "error")
    header("Shifted and rotated digits, 132 features", *columns)
    for code in ("ovo", "ova"):
        _show(options, 195_000, f"suresvm, {code}", partial(contenders.ours, code=code))
    for peer, make in contenders.PEERS.items():
        if options.slow or make is contenders.intelex_plain:
            _show(options, 195_000, peer, make)
    if options.slow:
        _show(options, 1_000_000, "suresvm, ovo, 4 GB", partial(contenders.ours, cache_size=4000))


def _show(options: Namespace, n_rows: int, name: str, make) -> None:
    m = isolated(measure, make, partial(load_augmented, options.data, n_rows))
    floor = isolated(floor_seconds, m.n_vectors, n_rows, 132) if m.n_vectors else float("nan")
    row(
        n_rows, name, m.fit, times(m.fit / floor), m.n_vectors, round(m.megabytes), f"{m.error:.2%}"
    )
