from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.data import load_task
from experiments.passerini import report, trials
from experiments.run import Run


def main(arguments: list[str] | None = None) -> None:
    run = Run.from_arguments("passerini", arguments)
    names = ["segment"] if run.quick else ["optdigits", "satimage", "segment"]
    fractions = (0.05, 0.1) if run.quick else (0.1, 0.3, 0.5, 0.7, 0.9)
    costs = np.array([0.1, 1] if run.quick else [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100])
    tasks = {name: load_task(run.data, name) for name in names}
    in_parallel = Parallel(1 if run.quick else -1, batch_size=1)

    cells = list(product(names, report.CODES, fractions, range(2 if run.quick else 5)))
    errors = pd.DataFrame(
        in_parallel(
            delayed(run.step)(
                f"{name}-{code}-{fraction}-{repeat}",
                partial(trials.trial, tasks[name], code, fraction, 100 * run.seed + repeat),
            )
            for name, code, fraction, repeat in cells
        ),
        pd.MultiIndex.from_tuples(cells, names=["data", "code", "fraction", "repeat"]),
    )
    errors.columns = pd.MultiIndex.from_tuples(errors.columns, names=["rule", "decoder", "scope"])
    errors = errors.sort_index().sort_index(axis=1)
    size = 35 if run.quick else 210
    tightness = in_parallel(
        delayed(run.step)(f"{name}-bound", partial(trials.tightness, task, costs, size, run.seed))
        for name, task in tasks.items()
    )
    report.print_tables(errors)
    report.draw(errors, run)
    report.show_tightness(dict(zip(names, tightness, strict=True)), costs, run)


if __name__ == "__main__":
    main()
