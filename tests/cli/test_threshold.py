from pathlib import Path

import pandas as pd
import pytest
from reference import blobs

from suresvm import AutoClassifier, load

TRAIN = "train train.csv -o m.svm --C 1 --gamma 1"


@pytest.fixture(autouse=True)
def files(in_an_empty_folder):
    for name, seed in (("train.csv", 0), ("new.csv", 1)):
        X, y = blobs(300, seed=seed)
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(name, index=False)


def test_threshold_changes_only_what_it_is_told(cli):
    def changed(flags):
        cli(f"threshold m.svm new.csv -o m.svm {flags}")
        return load("m.svm")

    cli(f"{TRAIN} --max-error 0.1")
    before = load("m.svm")
    model = changed("--novelty 0.05")
    assert (type(model), model.max_error, model.threshold_) == (
        AutoClassifier,
        0.1,
        before.threshold_,
    )
    least = model.reject_rule_.least_similarity
    model = changed("--max-error 0.2 --guarantee 0.8")
    assert (model.novelty, model.reject_rule_.least_similarity) == (0.05, least)
    assert changed("--max-error 0.25").certificate_.guarantee == 0.8
    model = changed("--guarantee 0")
    assert (model.max_error, model.certificate_) == (0.25, None)
    changed("--threshold 0.9")
    model = changed("--costs 0=2")
    assert (model.threshold_, model.max_error, model.costs[0, 1]) == (0.9, None, 2)
    assert changed("--novelty 0").reject_rule_.least_similarity is None


def test_a_failed_certification_is_an_error_that_saves_nothing(cli):
    rule = "--max-error 0.001 --guarantee 0.99"
    assert cli(f"{TRAIN} {rule}", check=False).fails_with("cannot certify")
    assert not Path("m.svm").exists()
    cli(TRAIN)
    before = Path("m.svm").read_bytes()
    assert cli(f"threshold m.svm new.csv -o m.svm {rule}", check=False).fails_with("cannot certify")
    assert Path("m.svm").read_bytes() == before
