"""How updates move the threshold."""

import numpy as np
import pandas as pd
import pytest
from service.made_up import TARGET, fitted, life, reviewed, rows, true_error

from suresvm import SVC, AutoClassifier, RejectClassifier, service
from suresvm.metrics import ErrorRejectCurve


@pytest.mark.parametrize("side", [True, False])
def test_the_accepted_or_the_rejected_rows_alone_do_not_move_the_threshold(model, side):
    batch = reviewed(model, rows(3000, 1))
    with pytest.warns(match="all accepted, or all rejected"):
        assert (
            service.update(model, batch[batch.accepted == side]).model.threshold_
            == model.threshold_
        )


def test_a_model_whose_confidences_lie_close_together_keeps_its_rows(real_data):
    train, test = (
        pd.read_csv(real_data / f"tables/credit-{part}.csv") for part in ("train", "test")
    )
    model = AutoClassifier(target=train.columns[-1], C=1, gamma=0.3, max_error=0.1).fit(train)
    updated = service.update(model, test, spot_check=1).model
    assert updated.accept(test).mean() > 0.9 * model.accept(test).mean()


@pytest.mark.parametrize(("size", "n_batches"), [(3000, 12), (300, 80)])
def test_the_target_holds_over_time_where_the_first_threshold_fails(model, size, n_batches):
    batches = [rows(size, seed, turn=0.6) for seed in range(1, n_batches + 1)]
    assert true_error(model, pd.concat(batches)) > 2 * TARGET
    last, error, accepted = life(model, batches)
    assert error < 1.1 * TARGET
    everything = pd.concat(batches)
    prediction, confidence, _, _ = model.decide(everything)
    curve = ErrorRejectCurve.of(confidence, prediction != everything.label.to_numpy())
    assert accepted > 0.6 * (1 - curve.reject_rate_at(TARGET))  # of the best fixed threshold's
    low, high = service.history(last).total.accepted_error_interval
    assert low < error < high


def test_without_drift_updates_cost_little_and_raise_no_alarm(model):
    batches = [rows(1000, seed) for seed in range(1, 21)]
    last, error, accepted = life(model, batches)
    assert error < TARGET
    assert accepted > 0.95 * model.accept(pd.concat(batches)).mean()
    assert "broken" not in [check.status for check in service.history(last).checks]


def test_it_stops_accepting_when_the_model_is_useless_and_starts_again(model):
    stopped = service.update(model, reviewed(model, rows(2000, 1, noise=1)))
    assert stopped.check.status == "broken"
    assert not stopped.model.accept(rows(1000, 2)).any()
    recovered = life(stopped.model, [rows(2000, seed) for seed in range(3, 9)])[0]
    assert recovered.accept(rows(1000, 2)).mean() > 0.4


def test_a_strict_threshold_is_eased_when_there_is_room():
    model = fitted(rows(1500, 0, noise=0.1))
    table = rows(3000, 1)
    eased = service.update(model, reviewed(model, table, 0.5)).model
    assert eased.accept(table).mean() > model.accept(table).mean() + 0.1
    assert eased.estimate_.accepted_share == pytest.approx(eased.accept(table).mean(), abs=0.01)


def test_a_few_rows_move_the_threshold_little(model):
    moved = service.update(model, rows(4, 1), spot_check=1).model
    assert moved.threshold_ == pytest.approx(model.threshold_, abs=0.05)


def test_a_certificate_stands_until_the_labels_speak_against_it():
    model = fitted(rows(4000, 0), guarantee=0.95)
    kept = service.update(model, reviewed(model, rows(3000, 1))).model
    assert (kept.certificate_, kept.threshold_) == (model.certificate_, model.threshold_)
    withdrawn = service.update(kept, reviewed(kept, rows(3000, 2, noise=0.3))).model
    assert withdrawn.certificate_ is None
    assert withdrawn.threshold_ > model.threshold_
    assert model.certificate_.certified  # the given model is as it was


def test_a_limit_on_rejections_is_kept_too():
    model = fitted(max_error=None, max_reject=0.1)
    harder = rows(3000, 1).eval("a = a / 3")
    update = service.update(model, harder, spot_check=1)
    assert update.check.status == "broken"
    assert update.model.accept(harder).mean() == pytest.approx(0.9, abs=0.005)


def test_thresholds_by_class_move_together():
    table = rows(3000, 0)
    table.loc[(table.index % 12 == 0) & (table.a > 0), "label"] = "down"
    model = fitted(table, per_class=True, max_error=0.08)
    before = model.reject_rule_.least_log_odds
    after = life(model, [rows(2000, 1, noise=1), rows(5000, 2)])[0].reject_rule_.least_log_odds
    assert np.ptp(before) > 0.1
    assert np.diff(after) == pytest.approx(np.diff(before))
    assert after[0] != before[0]


def test_plain_arrays_sparse_rows_and_models_without_a_target(digits):
    from scipy.sparse import csr_array

    X, y, X_new, y_new = digits
    for form in (np.asarray, csr_array):
        for model in (SVC(), RejectClassifier(SVC(), max_error=0.02)):
            model.fit(form(X), y)
            answers = service.spot_check(model, form(X_new), 0.5)
            labels = np.where(answers.review, y_new, np.nan)
            check = service.update(model, form(X_new), labels, spot_check=0.5).check
            wrong = (answers.prediction != y_new)[answers.review & answers.accepted]
            assert check.accepted_error_rate == pytest.approx(wrong.mean())
            assert (check.status is None) == isinstance(model, SVC)
