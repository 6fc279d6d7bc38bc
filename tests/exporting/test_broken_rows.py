"""An exported rule turns away the broken rows that ours does."""

import numpy as np
import pytest
from exporting.running import Exported, check_answers, import_skl2onnx
from rejection.loans import CATEGORIES, NUMBERS, loans, spoilt_loans
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suresvm import SVC, RejectClassifier
from suresvm.features import TablePreparer

X, y = loans(400)


@pytest.mark.parametrize("columns", [list(X), NUMBERS, CATEGORIES, ["age", "home"]])
def test_tables(columns, tmp_path):
    gate = RejectClassifier(make_pipeline(TablePreparer(), SVC()), 0).fit(X[columns], y)
    rows = spoilt_loans()[columns]
    accepted = Exported.of(gate, tmp_path).answers(rows)["accepted"]
    assert accepted.tolist() == gate.accept(rows).tolist()
    assert 0 < accepted.mean() < 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_blank_rows(form, digits, tmp_path):
    pixels, labels, new, _ = digits
    gate = RejectClassifier(SVC(), 0).fit(form(pixels[:300]), labels[:300])
    found = Exported.of(gate, tmp_path).check_agrees(gate, form(new[:3] * [[0], [1], [99]]))
    assert found["accepted"].tolist() == [False, True, False]


def test_through_skl2onnx_the_rows_are_judged_before_the_scaler():
    numbers, rows = X[NUMBERS].to_numpy(), spoilt_loans()[NUMBERS].dropna().to_numpy()
    gate = RejectClassifier(make_pipeline(StandardScaler(), SVC()), 0).fit(numbers, y)
    found = Exported(
        import_skl2onnx().to_onnx(gate, numbers[:1], options={"zipmap": False})
    ).answers(rows)
    check_answers(found, gate, rows)
    assert 0 < found["accepted"].mean() < 1
