"""Run suresvm and its peers side by side, and print Markdown tables. Needs Linux."""

import argparse
import os
import platform
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks import TABLE_PARTS
from benchmarks.data import SETTINGS

SUITES = (
    "speed",
    "scale",
    "cluster",
    "shapes",
    "cores",
    "latency",
    "reading",
    "cascade",
    "calibration",
    "rejection",
    "broken",
    "candidates",
    "audit",
    "tuning",
    "search",
    "scopes",
    "honesty",
    "service",
    "tables",
    "scans",
    "text",
    "gpu",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="?", default="speed", choices=SUITES)
    parser.add_argument("--data", type=Path, default=os.environ.get("SURESVM_DATA"))
    parser.add_argument("--sets", nargs="+", choices=SETTINGS, help="only these data sets")
    parser.add_argument("--slow", action="store_true", help="also runs that take up to an hour")
    parser.add_argument("--earlier", type=Path, help="for tables: the src/ of another version")
    parser.add_argument("--parts", nargs="+", choices=TABLE_PARTS, help="for tables: only these")
    options = parser.parse_args()
    if options.data is None or not options.data.is_dir():
        parser.error("name the data folder with --data or SURESVM_DATA; see docs/develop/data.md")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {packages}")
    import_module(f"benchmarks.{options.suite}").run(options)


if __name__ == "__main__":
    main()
