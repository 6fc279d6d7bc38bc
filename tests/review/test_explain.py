"""An explanation's weights against brute force, and its rows against the training data."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from PIL import Image
from release import kinds
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale

from suresvm import SVC, AutoSVC, CascadeClassifier, RejectClassifier, decoders, libsvm, load, save
from suresvm.estimators.rows import take
from suresvm.estimators.tuned import Mixture
from suresvm.model.temperature import Temperature
from suresvm.review import explain
from suresvm.tables.scaling import scaled_by

ALL = 10**6
SAVABLE = kinds.in_format_1() | kinds.in_format_2()
OLD_MODELS = Path(kinds.__file__).parent / "models"


@cache
def saved(name):
    """As an earlier version wrote it, if there is such a file."""
    if kept := list(OLD_MODELS.glob(f"format-*/{name}.svm")):
        return load(kept[0])
    estimator, X, y, _ = SAVABLE[name]
    with TemporaryDirectory() as folder:
        save(estimator.fit(X, y), Path(folder, "model.svm"))
        return load(Path(folder, "model.svm"))


def blobs(n_classes=4, n_rows=120):
    X, y = make_classification(
        n_rows + 5, 5, n_informative=5, n_redundant=0, n_classes=n_classes, random_state=1
    )
    return X[5:], y[5:], X[:5]


def listed(why):
    return [*why.supporting, *why.opposing]


def by_row(why, n_rows):
    weights = np.zeros(n_rows)
    for influence in listed(why):
        weights[influence.rows[0]] = influence.weight
    return weights


def above_the_median(values):
    ordered = sorted([*values, 0], reverse=True)
    return (values - ordered[min(max(len(values) // 2, 20), len(values))]).clip(min=0)


def brute_force(model, row, pair, log_proba):
    """By sample: nudge all margins by one vector's terms, at each of many points on the way."""
    members = [member for member in model.members if member.weight > 0]
    moving = [member.machines.code[pair].any(axis=0) for member in members]
    shares, nudge = (np.arange(400)[:, None] + 0.5) / 400, 1e-6
    ways = [
        m.margins(row) * np.where(own, shares, 1) for m, own in zip(members, moving, strict=True)
    ]
    weights = {}
    for k, member in enumerate(members):
        for block in member.machines.blocks:
            own, kernel = scaled_by(row, member.preparation), block.kernel
            if kernel.name == "exponential":
                values = np.exp(-kernel.gamma * np.linalg.norm(block.vectors - own, axis=1))
            else:
                settings = {name: getattr(kernel, name) for name in kernel.settings}
                values = pairwise_kernels(own, block.vectors, kernel.name, **settings)[0]
            terms = block.coefficients.to_dense(len(moving[k])) * moving[k]
            terms *= above_the_median(values)[:, None]
            for sample, term in zip(block.samples, terms, strict=True):
                ends = [[*ways[:k], ways[k] + s * term, *ways[k + 1 :]] for s in (nudge, -nudge)]
                high, low = (log_proba(members, end)[:, pair] @ [1, -1] for end in ends)
                weights[sample] = weights.get(sample, 0) + (high - low).mean() / (2 * nudge)
    return np.array(sorted(weights.values()))


def pooled(members, margins):
    return sum(m.weight * m.decoder.log_proba(own) for m, own in zip(members, margins, strict=True))


def mixed(members, margins):
    pairs = zip(members, margins, strict=True)
    return np.log(sum(m.weight * np.exp(m.decoder.log_proba(own)) for m, own in pairs))


SMOOTH = {name: SVC(decoder=name) for name in decoders.BY_NAME if name != "hamming"} | {
    "dense code": SVC(code="dense", kernel="poly", coef0=1),
    "sparse code": SVC(code="sparse", kernel="linear", bias="kernel"),
    "a kernel a machine": SVC(gamma=[0.05, 0.1, 0.2] * 2),
    "mixture": Mixture(SVC(C=30, gamma=0.02), SVC(C=3, gamma=0.5)),
    "pool": AutoSVC(),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_weights_equal_brute_force(name):
    X, y, new = blobs(n_rows=120 if name in ("mixture", "pool") else 60)
    fitted = SMOOTH[name].fit(X, y)
    model, why = fitted.kernel_model_, explain(fitted, new[0], top=ALL)
    assert (len(model.members) > 1) == (name in ("mixture", "pool"))
    log_proba = fitted.predict_log_proba(new[:1])[0]
    pair = np.argsort(-log_proba)[:2]
    assert [why.prediction, why.rival] == pair.tolist()
    assert why.log_odds == pytest.approx(log_proba[pair] @ [1, -1])
    expected = brute_force(model, new[:1], pair, pooled if model.is_log_pool else mixed)
    # A machine with both classes on one side cancels, but differences leave rounding of that.
    weights = sorted(own.weight for own in listed(why) if abs(own.weight) > 1e-9)
    assert weights == pytest.approx(expected[abs(expected) > 1e-9], abs=0.005 * abs(expected).max())
    assert why.total_for + why.total_against == pytest.approx(sum(weights))
    for side in (why.supporting, why.opposing):
        assert (np.diff([abs(influence.weight) for influence in side]) <= 0).all()


def test_two_classes_give_scikit_learns_terms_times_the_sigmoids_slope():
    X, y, new = blobs(n_classes=2)
    ours, theirs = SVC(gamma=0.2, tol=1e-7).fit(X, y), svm.SVC(gamma=0.2, tol=1e-7).fit(X, y)
    slope = np.polyfit(theirs.decision_function(new), ours.decision_function(new), 1)[0]
    terms = theirs.dual_coef_[0] * above_the_median(rbf_kernel(new, X[theirs.support_], 0.2)[0])
    why = explain(ours, new[0], top=ALL)
    expected = slope * terms * (1 if why.prediction == 1 else -1)
    assert by_row(why, len(X))[theirs.support_] == pytest.approx(expected, abs=1e-4)
    assert {own.label for own in why.supporting} == {why.prediction}
    assert {own.label for own in why.opposing} == {why.rival}


@pytest.mark.parametrize("svc", [SVC(probability=False), SVC(decoder="hamming")])
def test_a_vote_is_shared_among_the_terms_of_its_margin(svc):
    X, y, new = blobs(n_rows=20)
    svc.set_params(code="ova").fit(X, y)
    why = explain(svc, new[0], top=ALL)
    worth = getattr(svc.decoder_, "scale", 1) / abs(svc.margins(new[:1])[0])
    votes = worth * (svc.code_[why.prediction] - svc.code_[why.rival]) / 2
    terms = svc.dual_coef_ * rbf_kernel(new[:1], svc.support_vectors_, svc.gamma_)
    assert by_row(why, 20)[svc.support_] == pytest.approx(votes @ terms)
    assert ("only votes" in " ".join(why.notes)) == (why.probability is None) != svc.probability


def test_a_row_so_sure_that_the_decoder_clips_still_has_weights():
    X, y = kinds.flowers()
    svc, far = SVC(kernel="linear").fit(X, y), np.array([[60, 20, 90, 60]])
    margins = svc.margins(far)
    assert np.array_equal(svc.decoder_.log_proba(margins), svc.decoder_.log_proba(1.01 * margins))
    why = explain(svc, far)
    assert why.supporting[0].label == why.prediction == 2


def test_training_again_without_the_rows_moves_the_answer_as_they_say():
    X, y = load_breast_cancer(return_X_y=True)
    X = minmax_scale(X)
    X, y, new = X[:400], y[:400], X[400:420]
    svc, changes = SVC(C=10, gamma=2).fit(X, y), []
    for row in new:
        why = explain(svc, row, top=ALL)
        before = svm.SVC(C=10, gamma=2).fit(X, y).decision_function([row])[0]
        for side in (why.supporting[:3], why.supporting[-3:], why.opposing[:3]):
            kept = np.delete(np.arange(400), [influence.rows[0] for influence in side])
            after = svm.SVC(C=10, gamma=2).fit(X[kept], y[kept]).decision_function([row])[0]
            changes.append((after - before) * (1 if why.prediction == 1 else -1))
    heaviest_for, lightest_for, heaviest_against = np.reshape(changes, (-1, 3)).mean(axis=0)
    assert heaviest_for < -3 * abs(lightest_for)
    assert heaviest_against > 3 * abs(lightest_for)


def test_a_far_row_with_a_large_coefficient_has_no_weight_under_a_wide_kernel():
    X = np.linspace(0, 1, 100)[:, None]
    y = (X[:, 0] + np.random.default_rng(0).normal(0, 0.3, 100) > 0.5).astype(int)
    y[5] = 1
    svc = SVC(gamma=0.2).fit(X, y, sample_weight=np.where(np.arange(100) == 5, 4, 1))
    terms = svc.dual_coef_[0] * rbf_kernel([[0.95]], svc.support_vectors_, 0.2)[0]
    assert svc.support_[abs(terms).argmax()] == 5
    why = explain(svc, [0.95], top=ALL)
    assert min(influence.rows[0] for influence in listed(why)) > 30


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAVABLE)
def test_every_kind_of_saved_model_names_its_true_rows(name):
    _, X, y, new = SAVABLE[name]
    model, row = saved(name), take(new, [0])
    found, recorded = explain(model, row, X, y), explain(model, row)
    assert found.prediction == model.predict(row)[0]
    assert found.supporting
    for own, by_record in zip(listed(found), listed(recorded), strict=True):
        assert set(y[list(own.rows)]) == {own.label}
        assert by_record.label == own.label
        assert by_record.weight == own.weight
        if by_record.rows:
            assert by_record.rows == own.rows
        else:
            assert name in ("auto", "auto-raw-table", "reject-guarantee", "tuned-mixture")
            assert "Give the training data" in recorded.notes[-1]


def test_an_ensemble_knows_the_rows_of_all_its_members():
    X, y = kinds.flowers()
    auto = AutoSVC().fit(X, y)
    members = auto.kernel_model_.members
    assert any(member.machines.code.all() for member in members)  # one class against all
    sample_of_row = auto.held_out_rows_.sample_of_row
    vectors = np.concatenate([member.machines.samples for member in members])
    assert set(vectors) > set(members[0].machines.samples)
    for row in X[[60, 133]] + 0.05:
        found, recorded = explain(auto, row, X, y, top=ALL), explain(auto, row, top=ALL)
        for own, by_record in zip(listed(found), listed(recorded), strict=True):
            (sample,) = set(sample_of_row[list(own.rows)])
            assert sample in vectors
            assert own.rows == tuple(np.flatnonzero(sample_of_row == sample))
            assert (by_record.rows, by_record.label) == (own.rows, own.label)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_duplicates_share_a_weight_and_a_copy_under_another_label_does_not(form):
    X, y, _ = blobs(n_classes=2)
    row = form(X[7])
    X, y = form(np.vstack([X, X[[7, 7]]])), np.append(y, [y[7], 1 - y[7]])
    svc = SVC(gamma=2).fit(X, y)
    for why in (explain(svc, row), explain(svc, row, X, y)):
        assert (why.supporting[0].rows, why.opposing[0].rows) == ((7, 120), (121,))


def test_other_training_data_are_noticed():
    X, y, new = blobs()
    why = explain(SVC().fit(X, y), new[0], X + 0.01, y)
    assert {own.rows for own in listed(why)} == {()}
    assert "lack 10 of these 10 rows" in why.notes[0]


def test_libsvms_file_does_not_pass_its_lines_off_as_training_rows(cli):
    X, y, new = blobs()
    svc = SVC(decoder="wu-lin-weng").fit(X, 3 - y)
    libsvm.write_model(svc, "model.txt")
    read = libsvm.read_model("model.txt")
    assert {own.rows for own in listed(explain(read, new[0]))} == {()}
    theirs, ours = explain(read, new[0], X, 3 - y), explain(svc, new[0])
    assert [own[:2] for own in theirs.supporting[:3]] == [own[:2] for own in ours.supporting[:3]]
    save(read, "model.svm")
    np.savetxt("row.csv", new[:1], delimiter=",")
    assert "does not record" in cli("explain model.svm row.csv").out


def test_costs_choose_the_answer_and_any_class_can_be_the_rival():
    X, y, new = blobs()
    costs = 1000 * (1 - np.eye(4))
    costs[:, 2] = [1, 1, 0, 1]
    gate = RejectClassifier(SVC(), reject_cost=2, costs=costs).fit(X, y)
    row = next(row for row in new if gate.estimator_.predict([row]) != 2)
    why = explain(gate, row)
    assert (why.prediction, why.rival) == (2, gate.estimator_.predict([row])[0])
    assert why.log_odds < 0
    assert "Costs or priors" in why.notes[0]
    for rival in (0, 1, 3):
        log_proba = gate.predict_log_proba([row])[0]
        assert explain(gate, row, against=rival).log_odds == pytest.approx(
            log_proba[2] - log_proba[rival]
        )


def test_the_log_odds_are_those_of_the_probabilities_after_a_temperature():
    X, y, new = blobs(n_classes=2)
    svc = SVC().fit(X, y)
    before = explain(svc, new[0], top=ALL)
    shares = np.where(svc.classes_ == before.prediction, 0.1, 0.9)
    svc.kernel_model_ = replace(svc.kernel_model_, temperature=Temperature(20.0, np.log(shares)))
    why = explain(svc, new[0], top=ALL)
    assert why.prediction == before.rival
    assert why.log_odds == pytest.approx(np.log(why.probability / why.rival_probability))
    assert by_row(why, len(X)) == pytest.approx(-by_row(before, len(X)) / 20)


@pytest.mark.usefixtures("costly_models")
def test_a_cascade_says_when_its_first_stage_answered(digits):
    X, y, new, _ = digits
    cascade = CascadeClassifier(SVC(C=10), max_disagreement=0.005).fit(X, y)
    is_early = ~np.isnan(cascade.first_stage_.log_proba(new)[:, 0])
    for row, early in ((new[is_early][0], True), (new[~is_early][0], False)):
        why = explain(cascade, row)
        assert ("first stage" in " ".join(why.notes)) == early
        assert why.supporting == explain(cascade.estimator_, row, against=why.rival).supporting


def test_a_row_may_come_in_any_form():
    _, table, y, new = SAVABLE["table"]
    model = saved("table")
    expected = explain(model, new[1:2], table, y)
    for row in (new.iloc[1], new.iloc[1].to_dict(), [new.iloc[1].to_dict()]):
        assert explain(model, row, table, y) == expected
    texts = ["red rose", "red tulip", "blue sky", "blue sea"]
    reader = make_pipeline(TfidfVectorizer(), SVC(probability=False)).fit(texts, [0, 0, 1, 1])
    for row in ("a rose", ["a rose"]):
        assert explain(reader, row, texts, [0, 0, 1, 1]).supporting[0].rows == (0,)


def test_what_cannot_be_explained():
    X, y, new = blobs()
    svc = SVC().fit(X, y)
    for arguments, options, message in [
        ((new,), {}, "takes one row"),
        ((new[0], X), {}, "both X and y"),
        ((new[0], X, y[1:]), {}, "X has 120 rows, but y has 119"),
        ((new[0],), {"top": 0}, "top must be"),
        ((new[0],), {"against": 9}, "but the classes are"),
        ((new[0],), {"against": svc.predict(new)[0]}, "Name another class"),
    ]:
        with pytest.raises(ValueError, match=message):
            explain(svc, *arguments, **options)
    with pytest.raises(TypeError, match="cannot be explained"):
        explain(svm.SVC().fit(X, y), new[0])
    with pytest.raises(NotFittedError):
        explain(SVC(), new[0])


def table_in(result):
    lines = [line for line in result.out.splitlines() if re.match("for |against ", line)]
    return [re.split(r"  +", line) for line in lines]


@pytest.mark.parametrize(
    "options", ["", "--C 3 --gamma 1 --test 0.3", "--C 3 --max-error 0.3 --guarantee 0.8"]
)
def test_the_command_gives_the_rows_numbers_in_the_training_file(cli, iris, options):
    iris.insert(0, "id", [f"f{k}\x1b" for k in range(150)])
    iris.loc[[0, 3, 55], "species"] = ""
    Path("iris.csv").write_text("Flowers\n\n" + iris.to_csv(index=False))
    cli(f"train iris.csv -o model.svm {options}")
    result = cli("explain model.svm iris.csv --row 74 --training iris.csv --top 4")
    assert result.out.startswith(r"row       74 (id f70\x1b)")
    assert "\x1b" not in result.out
    lines, table = Path("iris.csv").read_text().splitlines(), table_in(result)
    for _, _, label, numbers, name, *cells in table:
        own = lines[int(numbers.split(",")[0]) - 1].split(",")
        assert (own[0][:-1], own[-1]) == (name.removesuffix(r"\x1b"), label)
        assert list(map(float, own[1:-1])) == list(map(float, cells))
    why = explain(load("model.svm"), iris.iloc[70], iris, iris.species, top=4)
    assert [(line[1], line[4]) for line in table] == [
        (f"{own.weight:+.3g}", rf"f{own.rows[0]}\x1b") for own in listed(why)
    ]
    assert [line[0] for line in table] == ["for"] * 4 + ["against"] * 4


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_wide_table_says_how_many_columns_it_leaves_out(cli, monkeypatch, is_terminal):
    load_breast_cancer(as_frame=True).frame[:150].to_csv("wide.csv", index=False)
    cli("train wide.csv -o model.svm --C 3 --gamma 1")
    monkeypatch.setenv("COLUMNS", "90")
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    result = cli("explain model.svm wide.csv --row 5 --training wide.csv")
    n_shown = len(table_in(result)[0]) - 4
    assert n_shown == (4 if is_terminal else 12)
    assert f"leaves out {30 - n_shown} more columns." in result.out
    assert (max(map(len, result.out.splitlines())) <= 90) == is_terminal


def test_without_the_training_file_the_command_states_what_its_numbers_are(cli, iris):
    cli("train iris.csv -o model.svm --C 3 --gamma 1")
    result = cli("explain model.svm iris.csv --row 72 --against SETOSA")
    assert "rival     setosa" in result.out
    assert "only the rows that were trained on" in result.out
    for _, _, label, places in table_in(result):
        assert iris.species[int(places.split(",")[0]) - 1] == label
    cli("train iris.csv -o model.svm --C 3 --gamma 1 --max-error 0.3 --guarantee 0.8")
    result = cli("explain model.svm iris.csv --row 72")
    assert {line[3] for line in table_in(result)} == {"?"}
    assert "A guarantee may have kept rows out" in result.out


def test_pictures_go_by_their_paths(cli):
    digits = load_digits(n_class=3)
    for k, (image, label) in enumerate(zip(digits.images[:30], digits.target, strict=False)):
        Path(f"scans/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 - 15 * image).astype("u1")).save(f"scans/{label}/{k}.png")
    cli("train scans -o model.svm --C 3 --gamma 0.3")
    table = table_in(cli("explain model.svm scans/1/4.png --training scans"))
    assert table == table_in(cli("explain model.svm scans --row 1/4.png --training scans"))
    assert [label for _, _, label, _ in table] == [path[0] for *_, path in table]
    assert table[0][2] == "1"


def test_the_commands_mistakes_get_one_message(cli, iris):
    cli("train iris.csv -o model.svm --C 3 --gamma 1")
    for options, message in {
        "": "has 150 rows; name one with --row",
        "--row 1": "has no row 1. The first is 2, and the last is 151.",
        "--row 2 --against rose": "but the classes are",
        "--row 2 --against setosa": "Name another class",
        "--row 2 --top 0": "--top must be",
        "--row 2 --target species": "--training",
    }.items():
        assert cli(f"explain model.svm iris.csv {options}", check=False).fails_with(message)
