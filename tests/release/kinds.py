"""One small model of each kind that users can have saved. It uses the public interface alone."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from suresvm import (
    SVC,
    AutoClassifier,
    AutoSVC,
    CascadeClassifier,
    CodedClassifier,
    RejectClassifier,
    TunedSVC,
    decoders,
)
from suresvm.features import ConcavityContour, TablePreparer


def flowers():
    X, y = load_iris(return_X_y=True)
    return X, np.where((y == 0) & (X[:, 1] > 3.4), 3, y)  # four classes, for `corrected`


def flower_table():
    table = pd.DataFrame(flowers()[0], columns=list("abcd"))
    table = table.assign(site=["north", "Zürich", "east"] * 50)
    return table.assign(id=[f"row {k}" for k in range(150)], a=table.a.mask(table.a == 5))


def raw_table():
    """With a column of each kind that enrichment finds."""
    table, y = flower_table(), flowers()[1]
    k = np.arange(len(y))
    moments = pd.Timestamp("2021-01-13") + pd.to_timedelta(k * 131 + y, "h")
    return table.assign(
        a=table.a.mask((y == 1) & (k % 3 > 0)),
        when=moments.strftime("%d/%m/%Y %H:%M"),
        note=[
            f"a {['red', 'blue', 'pale', 'tall'][c]} flower, bed {n % 31}" for n, c in enumerate(y)
        ],
        shop=[f"s{n % 7 if n % 3 else n}" for n in k],
    )


def orders(n_rows):
    """Noisy, with a code of many values, collinear columns, a unit, bands and missing values."""
    random = np.random.default_rng(0)
    shop, age = random.integers(40, size=n_rows), random.integers(4, size=n_rows)
    ordered, extra = random.lognormal(3, 1, n_rows).round(2), random.integers(2, size=n_rows)
    weight, is_missing = random.integers(1, 90, n_rows), random.random(n_rows) < 0.3
    log_odds = 2 * np.sin(shop) + 2 * (weight > 60) + extra + 2 * is_missing * (age - 1.5) - 1.5
    table = {
        "shop": [f"s{k}" for k in shop],
        "age": np.array(["18-24", "25-39", "40-64", "65+"])[age],
        "ordered": ordered,
        "billed": ordered + 0.05 * extra,
        "weight": [f"{k} kg" for k in weight],
        "parcels": np.where(is_missing, np.nan, random.integers(1, 4, n_rows)),
    }
    return pd.DataFrame(table), np.where(random.logistic(size=n_rows) < log_odds, "late", "on time")


def messages():
    subjects = np.array(["card", "loan", "password"])[np.arange(90) % 3]
    verbs, days = ("need", "lost", "want", "changed", "got"), ("today", "twice", "again", "now")
    texts = [f"I {verbs[k % 5]} my {own} {days[k % 4]}" for k, own in enumerate(subjects)]
    return texts, subjects, ["lost my card", "a new loan today", "is it going to rain now"]


def in_format_3():
    """Like `in_format_1`, for what the earlier formats cannot hold."""
    (table, late), random = orders(3012), np.random.default_rng(0)
    day, points = np.arange(412), random.normal(size=(412, 2)).round(3)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    dated = pd.DataFrame(points, columns=["a", "b"]).assign(
        when=dates.strftime("%d.%m.%y 9:00 EST")
    )
    turning = points[:, 0] * np.cos(day / 60) + points[:, 1] * np.sin(day / 60) > 0
    traits = random.normal(size=(66, 4)).repeat(6, axis=0)
    visits = pd.DataFrame(traits[:, :3] + random.normal(0, 0.1, (396, 3))).add_prefix("m").round(3)
    visits["patient_id"], is_ill = 1000 + np.arange(396) // 6, traits[:, 0] + traits[:, 3] > 0
    images, digits = load_digits().images.astype(np.uint8), load_digits().target
    boxes = np.pad(images.repeat(3, axis=1).repeat(3, axis=2) * 15, ((0, 0), (6, 6), (6, 6)))
    boxes[-1] = 0
    uneven = [np.pad(image, k % 3) for k, image in enumerate(images[:46])]
    kinds = np.arange(3000) % 3
    spots = np.eye(3)[kinds] + random.normal(0, 0.3, (3000, 3)).round(2)
    spots = np.pad(spots, ((0, 0), (0, 97)))
    kinds[::50] = (kinds[::50] + 1) % 3  # so that the full model is not too sure to imitate
    one_svm = {"C": 10, "gamma": 3, "max_error": 0.2}
    return {
        "logistic": (
            AutoClassifier(trees=False, threshold=0.7),
            table[:3000],
            late[:3000],
            table[3000:],
        ),
        "first-stage": (
            CascadeClassifier(SVC(C=0.003, gamma=0.3), max_disagreement=0.01),
            *(spots, kinds, spots[:12] * 0.6 + spots[1:13] * 0.4),
        ),
        "trees": (AutoClassifier(max_reject=0.1), table[:400], late[:400], table[3000:]),
        "time": (AutoClassifier(**one_svm), dated[:400], turning[:400], dated[400:]),
        "entities": (AutoClassifier(**one_svm), visits[:360], is_ill[:360], visits[330::6]),
        "gradients": (
            AutoClassifier(features="gradient-directions", threshold=0.3),
            *(boxes[:30], digits[:30] % 3, boxes[-6:]),
        ),
        "pixels": (AutoClassifier(features="pixels", C=1), uneven[:40], digits[:40], uneven[40:]),
        "messages": (AutoClassifier(max_error=0.05), *messages()),
        "updated": (AutoClassifier(**one_svm), table[:150], late[:150], table[3000:]),
    }


def with_a_text_model():
    return AutoClassifier(text_model="sentence-transformers/all-MiniLM-L6-v2"), *messages()


def in_format_2():
    """Like `in_format_1`, for what that cannot hold."""
    (X, y), table = flowers(), raw_table()
    with_constant = np.column_stack([X * [1, 1e3, 1e-3, 1], np.ones(len(X))])
    on_flowers = {
        **{f"kernel-{name}": SVC(kernel=name) for name in ("laplacian", "exponential")},
        "normal-scores": make_pipeline(TablePreparer(scale="normal"), SVC()),
    }
    on_flowers = {name: (own, X[::2], y[::2], X[1::12]) for name, own in on_flowers.items()}
    enriched = make_pipeline(TablePreparer(enrich=True), AutoSVC(prescaled=True))
    gate = RejectClassifier(enriched, max_reject=0.1, novelty=0.05)
    # Wide rows, and a C so small that all are support vectors, make a first stage pay.
    kinds = np.arange(1500) % 3
    spots = np.eye(3)[kinds] + np.random.default_rng(0).normal(0, 0.2, (1500, 3)).round(2)
    spots = np.pad(spots, ((0, 0), (0, 47)))
    cascade = make_pipeline(
        MaxAbsScaler(), CascadeClassifier(SVC(C=0.001, gamma=1), max_disagreement=0.01)
    )
    watched = RejectClassifier(cascade, 0.9, novelty=0.05)
    images, digits = load_digits().images.astype(np.uint8), load_digits().target
    boxes = np.pad(images[-4:].repeat(3, axis=1).repeat(3, axis=2), ((0, 0), (8, 8), (8, 8)))
    boxes[0], boxes[1, 1, 1] = 0, 16  # blank, and with a speck
    reader = RejectClassifier(make_pipeline(ConcavityContour(), SVC()), 0.1)
    return on_flowers | {
        "scans": (reader, images[:40], digits[:40], boxes),
        "cascade": (watched, spots, kinds, spots[:12] * 0.6 + spots[1:13] * 0.4),
        "auto": (AutoSVC(), with_constant[::2], y[::2], with_constant[1::12]),
        "auto-raw-table": (gate, table[::2], y[::2], table[1::12]),
    }


def in_format_1():
    """By name: an estimator, its training rows and labels, and rows to predict."""
    (X, y), table = flowers(), flower_table()
    frame = pd.DataFrame(X, columns=list("abcd"))
    images, digits = load_digits().images.astype(np.uint8), load_digits().target
    costs = 1 - np.eye(4) + np.eye(4, k=1)
    on_flowers = {
        **{f"decoder-{name}": SVC(decoder=name) for name in decoders.BY_NAME},
        **{
            f"kernel-{name}": SVC(kernel=name, gamma=0.01) for name in ("linear", "poly", "sigmoid")
        },
        "votes": SVC(probability=False),
        "own-options": SVC(
            code="sparse", decoder=decoders.Likelihood(normalize=True), bias="kernel"
        ),
        **{
            f"tuned-{scope}": TunedSVC(C=[1, 10], gamma=[0.05, 1], scope=scope)
            for scope in ("global", "per-machine", "mixture")
        },
        "scalers": make_pipeline(StandardScaler(), MinMaxScaler(clip=True), MaxAbsScaler(), SVC()),
        "reject-per-class": RejectClassifier(SVC(), max_reject=0.2, per_class=True, novelty=0.05),
        "reject-costs": RejectClassifier(SVC(), reject_cost=0.2, costs=costs, priors=[0.25] * 4),
        "reject-guarantee": RejectClassifier(
            SVC(), max_error=0.4, guarantee=0.8, calibration_size=0.4
        ),
    }
    on_flowers = {name: (own, X[::2], y[::2], X[1::12]) for name, own in on_flowers.items()}
    return on_flowers | {
        "two-classes": (SVC(), X[::2], y[::2] == 1, X[1::12]),
        "sparse": (SVC(), sparse.csr_array(X[::2]), y[::2], sparse.csr_array(X[1::12])),
        "precomputed": (SVC(kernel="precomputed"), X[::2] @ X[::2].T, y[::2], X[1::12] @ X[::2].T),
        "named-columns": (SVC(class_weight={0: 2}), frame[::2], y[::2], frame[1::12]),
        "table": (
            RejectClassifier(make_pipeline(TablePreparer(identifiers=["id"]), SVC()), 0.8),
            table[::2],
            np.array(["007", "NA", "Zürich", "d"])[y[::2]],
            table[1::12],
        ),
        "strays": (
            make_pipeline(TablePreparer(scale="robust"), TunedSVC()),
            np.vstack([X[::2], [9999, 3, 1.5, 0.2]]),
            np.append(y[::2], 0),
            X[1::12] * [1, 1, 4, 1],
        ),
        "images": (
            make_pipeline(ConcavityContour(clean=False), SVC()),
            images[:40],
            digits[:40],
            images[-9:],
        ),
    }


def since_0_2():
    """Like `in_format_1`, for the combinations that only version 0.2 has kept."""
    (X, y), random = flowers(), np.random.default_rng(0)
    # Two features of many decide, so the member that takes them all alike gets no weight.
    wide = random.normal(size=(170, 30)).round(1)
    sides = (abs(wide[:, 0]) + wide[:, 1] > 0.8).astype(int)
    strange = wide[150:] * np.linspace(0.5, 2, 20)[:, None]
    kinds = np.arange(900) % 3
    spots = np.eye(3)[kinds] + random.normal(0, 0.25, (900, 3)).round(2)
    spots *= [1, 10, 100]
    words = sparse.csr_array((random.random((120, 60)) < 0.1 + 0.2 * np.eye(60)[y[:120]]) * 0.5)
    table = flower_table()
    logistic = make_pipeline(TablePreparer(), LogisticRegression())
    return {
        "unweighted-first-member": (AutoSVC(), wide[:150], sides[:150], strange),
        "unweighted-first-member-novelty": (
            RejectClassifier(AutoSVC(), 0.6, novelty=0.1),
            *(wide[:150], sides[:150], strange),
        ),
        "auto-cascade": (
            CascadeClassifier(AutoSVC(), max_disagreement=0.05),
            *(spots, kinds, spots[:12] * 0.6 + spots[1:13] * 0.4),
        ),
        "auto-sparse": (AutoSVC(), words, y[:120], words[1::12]),
        "sparse-rule": (RejectClassifier(SVC(), 0.5), words, y[:120], words[1::12] * 20),
        "priors-by-label": (
            RejectClassifier(SVC(), reject_cost=0.3, priors={0: 0.1, 1: 0.2, 2: 0.3, 3: 0.4}),
            *(X[::2], y[::2], X[1::12]),
        ),
        "around-another": (
            RejectClassifier(logistic, max_reject=0.2),
            *(table[::2], y[::2], table[1::12].assign(b=[3.0] * 12 + [999])),
        ),
    }


def from_the_command():
    """By name: a table with its labels, the options of `suresvm train`, and rows to predict."""
    table, y = raw_table(), np.array(["setosa", "007", "Zürich", "d"])[flowers()[1]]
    labelled, rows = table.assign(kind=y)[::2], table[1::12].assign(b=[3.0] * 12 + [999])
    pixels = pd.DataFrame(load_digits().data[:70]).add_prefix("p")
    digits = pixels.assign(digit=load_digits().target[:70])[:60]
    return {
        "train-plain": (labelled, "", rows),
        "train-text": (labelled[["note", "kind"]], "--max-error 0.05", rows[["note"]]),
        "train-dates": (labelled[["when", "c", "kind"]], "--C 3 --enrich --threshold 0.8", rows),
        "train-guarantee": (labelled, "--max-error 0.4 --guarantee 0.7 --test 0.1", rows),
        "train-costs": (
            labelled,
            "--C 1 --gamma 1 --costs d=5 --priors equal --reject-cost 1",
            rows,
        ),
        "train-groups": (labelled, "--group site --drop note --scale standard --novelty 0.1", rows),
        "train-scans": (digits, "--features concavity-contour --C 3 --threshold 0.2", pixels[60:]),
    }


def only_picklable():
    """Like `in_format_1`, for what a model file does not hold."""
    X, y = flowers()
    words = ["".join("abcdefghij"[int(value)] for value in row) for row in X]
    on_flowers = {
        "coded": CodedClassifier(SVC(kernel="linear", probability=False), decoder="blend"),
        "callable-kernel": SVC(kernel=products),
        "splitter": SVC(cv=KFold(3, shuffle=True, random_state=0), decoder="blend"),
    }
    on_flowers = {name: (own, X[::2], y[::2], X[1::12]) for name, own in on_flowers.items()}
    return on_flowers | {"words": (SVC(kernel=shared_letters), words[::2], y[::2], words[1::12])}


def products(first, second):
    return first @ second.T


def shared_letters(first, second):
    return [[sum(a == b for a, b in zip(u, v, strict=True)) for v in second] for u in first]
