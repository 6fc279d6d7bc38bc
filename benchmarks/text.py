"""CLINC150, with and without an encoder: the error, and how many unknown queries are accepted."""

import time
import warnings
from argparse import Namespace

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from benchmarks.markdown import header, row
from suresvm import AutoClassifier, RejectClassifier

ENCODERS = {"TF-IDF": None, "all-MiniLM-L6-v2": "sentence-transformers/all-MiniLM-L6-v2"}
N_EXAMPLES = 200  # of the unknown queries; the others are tested


def run(options: Namespace) -> None:
    warnings.filterwarnings("ignore", "These rows have drifted")
    train, test, unknown = (
        pd.read_csv(options.data / f"clinc-{part}.csv") for part in ("train", "test", "unknown")
    )
    unknown = unknown.sample(frac=1, random_state=0)
    columns = "known: error", "known: rejected", "unknown: accepted", "seconds"
    for name, text_model in ENCODERS.items():
        header(name, "", *columns)

        def report(rule: str, model, outside: pd.DataFrame, seconds: str = "") -> None:
            known = model.decide(test)
            shares = (
                np.mean(known.prediction != test["class"]),
                1 - known.accepted.mean(),
                model.accept(outside).mean(),
            )
            row(rule, *(f"{share:.1%}" for share in shares), seconds)

        start, given = time.perf_counter(), {"target": "class", "text_model": text_model}
        model = AutoClassifier(**given, max_error=0.05).fit(train)
        report("max_error=0.05", model, unknown, f"{time.perf_counter() - start:.0f}")
        for novelty in (None, 0):
            frozen = FrozenEstimator(model.estimator_)
            gate = RejectClassifier(frozen, max_reject=0.05, novelty=novelty)
            gate.fit(test, test["class"])
            report(f"max_reject=0.05 on the test rows, novelty={novelty}", gate, unknown)
        model = AutoClassifier(**given, max_error=0.01, out_of_scope="oos")
        model.fit(pd.concat([train, unknown[:N_EXAMPLES]], ignore_index=True))
        report(f"max_error=0.01, {N_EXAMPLES} out of scope", model, unknown[N_EXAMPLES:])
