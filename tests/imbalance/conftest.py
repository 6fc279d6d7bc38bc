import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def loans():
    """train.csv and new.csv, in which a seventh of the loans are bad and hard to tell."""
    random, frames = np.random.default_rng(0), {}
    for name, n_rows in (("train", 700), ("new", 1500)):
        is_bad = random.random(n_rows) < 0.15
        features = random.normal(size=(n_rows, 2)) + 0.8 * is_bad[:, None]
        frame = pd.DataFrame(features, columns=["debt", "age"])
        frames[name] = frame.assign(loan=np.where(is_bad, "bad", "good"))
        frames[name].to_csv(f"{name}.csv", index=False)
    return frames
