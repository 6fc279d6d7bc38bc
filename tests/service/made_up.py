"""Rows whose true probabilities are known, and reviewers who know the truth."""

import numpy as np
import pandas as pd

from suresvm import AutoClassifier, service

TARGET = 0.05
COLUMNS = ["a", "b", "kind", "label"]


def rows(n_rows, seed, noise=0.0, turn=0.0):
    """`noise` is the share of labels drawn at random; `turn` turns the boundary, in radians."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n_rows)).round(6)
    is_up = 4 * (np.cos(turn) * a + np.sin(turn) * b) > random.logistic(size=n_rows)
    is_up = np.where(random.random(n_rows) < noise, random.random(n_rows) < 0.5, is_up)
    kind = random.choice(["x", "y", "z"], n_rows)
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "label": np.where(is_up, "up", "down")})


def fitted(table=None, **options):
    options = {"max_error": TARGET} | options
    table = rows(1500, 0) if table is None else table
    return AutoClassifier(target="label", C=1, gamma=2, **options).fit(table)


def reviewed(model, table, rate=0.1):
    """With labels only in the rows marked for review, and with the answers' columns."""
    answers = service.spot_check(model, table.drop(columns="label"), rate)
    return table.assign(label=table.label.where(answers.review)).join(answers)


def true_error(model, table):
    prediction, _, accepted, _ = model.decide(table)
    return (prediction != table.label)[accepted].mean()


def life(model, batches, rate=0.1):
    """The last model, the error among all accepted rows, and their share."""
    wrong, accepted = [], []
    for table in batches:
        batch = reviewed(model, table, rate)
        wrong.append((batch.prediction != table.label)[batch.accepted])
        accepted.append(batch.accepted)
        model = service.update(model, batch).model
    return model, np.concatenate(wrong).mean(), np.concatenate(accepted).mean()
