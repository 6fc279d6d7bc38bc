"""One run of a study: its options, its finished steps, and its figures."""

import argparse
import os
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Run:
    data: Path
    out: Path
    quick: bool
    seed: int

    @classmethod
    def from_arguments(cls, study: str, arguments: list[str] | None) -> "Run":
        parser = argparse.ArgumentParser(prog=f"python -m experiments.{study}")
        parser.add_argument("data", type=Path, nargs="?", default=os.environ.get("SURESVM_DATA"))
        parser.add_argument("--out", type=Path, default=Path("build") / study)
        parser.add_argument("--quick", action="store_true", help="a small run, to try the script")
        parser.add_argument("--seed", type=int, default=0)
        options = parser.parse_args(arguments)
        if options.data is None or not options.data.is_dir():
            parser.error("name the data folder; see docs/develop/data.md")
        options.out.mkdir(parents=True, exist_ok=True)
        return cls(options.data, options.out, options.quick, options.seed)

    def step(self, name: str, work: Callable[[], object]):
        """The result of `work`, which a later run with the same options reads from the disk."""
        path = (
            self.out / f"steps-{'quick' if self.quick else 'full'}-{self.seed}" / f"{name}.pickle"
        )
        if not path.exists():
            began, draft = time.perf_counter(), path.with_suffix(".part")
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(pickle.dumps(work()))
            draft.replace(path)
            print(f"{name}: {time.perf_counter() - began:.1f} s", file=sys.stderr)
        return pickle.loads(path.read_bytes())

    def save(self, figure: Figure, name: str) -> None:
        figure.savefig(self.out / f"{name}.png", dpi=80)


def panels(rows: int, columns: int, width: float = 4.6, height: float = 3.4, **options):
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)
