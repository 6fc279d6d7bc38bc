import numpy as np
import pytest
from exporting.running import Exported, check_answers, import_skl2onnx
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suresvm import SVC, AutoSVC, CascadeClassifier, RejectClassifier

pytestmark = [
    pytest.mark.usefixtures("costly_models"),
    pytest.mark.filterwarnings("error:A cascade would not pay"),
]


def cascade(full):
    return CascadeClassifier(full, max_disagreement=0.01)


@pytest.mark.parametrize(
    "estimator",
    [
        cascade(SVC(gamma=0.4)),
        cascade(AutoSVC()),
        RejectClassifier(make_pipeline(StandardScaler(), cascade(SVC(gamma=0.04))), novelty=0.1),
    ],
    ids=["plain", "pool", "novelty"],
)
def test_each_row_gets_the_answer_of_its_own_stage(estimator, digits, tmp_path):
    X, y, rows, _ = digits
    X, rows = X + 1e6, rows + 1e6
    exported = Exported.of(estimator.fit(X, y), tmp_path)
    check_answers(exported.answers(rows), estimator, rows, tolerance=1e-4)


def test_a_batch_may_pass_on_no_row_or_all_and_infinity_is_not_answered(digits, tmp_path):
    X, y, rows, _ = digits
    estimator = cascade(SVC(gamma=0.4)).fit(X, y)
    exported = Exported.of(estimator, tmp_path)
    is_passed = np.isnan(estimator.first_stage_.log_proba(rows)[:, 0])
    for some in (rows[is_passed], rows[~is_passed]):
        exported.check_agrees(estimator, some)
    assert exported.answers(rows[:0])["probabilities"].shape == (0, 10)
    assert np.isnan(exported.answers(rows[:2] + np.inf)["probabilities"]).all()


def test_skl2onnx_converts_the_transformers_around_it_and_within(digits):
    X, y, rows, _ = digits
    estimator = make_pipeline(StandardScaler(), cascade(make_pipeline(PCA(55), SVC(gamma=0.04))))
    converted = import_skl2onnx().to_onnx(estimator.fit(X, y), X[:1], options={"zipmap": False})
    check_answers(Exported(converted).run({"X": rows}), estimator, rows, tolerance=1e-4)
