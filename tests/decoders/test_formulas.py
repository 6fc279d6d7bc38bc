"""Each decoder against a slow transcription of its formula, and against worked values."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from reference import blobs
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, logit, softmax
from sklearn import svm

from suresvm import SVC, codes
from suresvm import decoders as d
from suresvm.decoders.base import HeldOut

WORKED = logit([[0.9, 0.4, 0.7]])


def unit(decoder, code, **fields):
    """A decoder whose margins are the logits themselves."""
    n = code.shape[1]
    return replace(decoder, code=code, sigmoids=d.Sigmoids(-np.ones(n), np.zeros(n)), **fields)


def proba(decoder, margins):
    return np.exp(decoder.log_proba(margins))


def exact_logits(p, code):
    return np.log([[p[column > 0].sum() / p[column < 0].sum() for column in code.T]])


def r_matrix(logits, c):
    r = np.zeros((c, c))
    for (j, k), value in zip(combinations(range(c), 2), logits, strict=True):
        r[j, k], r[k, j] = expit(value), expit(-value)
    return r


def held_out(code, n=300, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(len(code), n, p=softmax(-0.4 * np.arange(len(code))))
    margins = code[labels] + random.normal(size=(n, code.shape[1]))
    return HeldOut(margins, labels, random.uniform(0.5, 2, n), code)


@pytest.mark.parametrize(
    ("decoder", "expected"),
    [
        (d.WuLinWeng(), [0.4572, 0.2021, 0.3406]),
        (d.HastieTibshirani(weighted=False), [0.4811, 0.2416, 0.2773]),
        (d.Likelihood(), [0.49, 0.20, 0.31]),
        (d.Likelihood(normalize=True), [0.5902, 0.1148, 0.2951]),
        (d.Resemblance(), [0.5902, 0.1148, 0.2951]),
    ],
)
def test_worked_values(decoder, expected):
    np.testing.assert_allclose(proba(unit(decoder, codes.ovo(3)), WORKED)[0], expected, atol=1e-4)


@pytest.mark.parametrize("decoder", [d.Corrected(), d.WuLinWeng(), d.HastieTibshirani(False)])
@pytest.mark.parametrize("classes", [2, 3, 4, 7, 15])
def test_exact_inputs_give_exact_probabilities(decoder, classes):
    p, code = np.random.default_rng(classes).dirichlet(np.ones(classes)), decoder.own_code(classes)
    many = exact_logits(p, code).repeat(300, axis=0)
    for logits in (many[:1], many):
        np.testing.assert_allclose(proba(unit(decoder, code), logits)[-1], p, atol=1e-9)


def test_resemblance_is_overconfident_as_derived():
    code, p = codes.ovo(3), np.array([0.5, 0.3, 0.2])
    result = proba(unit(d.Resemblance(), code), exact_logits(p, code))[0]
    np.testing.assert_allclose(result, [0.568, 0.286, 0.145], atol=1e-3)


def test_corrected_for_priors_resemblance_gives_the_prior_when_it_knows_nothing():
    code, priors = codes.ovo(4), np.array([0.6, 0.25, 0.1, 0.05])
    decoder = unit(d.Resemblance(correct_priors=True), code, priors=priors)
    np.testing.assert_allclose(proba(decoder, exact_logits(priors, code))[0], priors)


def test_normalised_likelihood_is_resemblance_on_ovo_and_a_softmax_on_ova():
    data = held_out(codes.ovo(5))
    ours, theirs = d.Likelihood(normalize=True).fit(data), d.Resemblance().fit(data)
    np.testing.assert_allclose(
        ours.log_proba(data.margins), theirs.log_proba(data.margins), atol=1e-12
    )
    data = held_out(codes.ova(5))
    ours = d.Likelihood(normalize=True).fit(data)
    expected = softmax(ours.sigmoids.logits(data.margins), axis=1)
    np.testing.assert_allclose(proba(ours, data.margins), expected)


def slow_wu_lin_weng(logits, c, priors):
    r = r_matrix(logits, c)
    Q = np.diag((r**2).sum(axis=0)) - r * r.T
    bordered = np.block([[Q, np.ones((c, 1))], [np.ones((1, c)), 0]])
    return np.linalg.solve(bordered, np.eye(c + 1)[c])[:c]


def slow_hastie_tibshirani(logits, c, priors):
    r, n, p = r_matrix(logits, c), np.add.outer(priors, priors) * (1 - np.eye(c)), np.ones(c)
    for j in list(range(c)) * 3000:
        p[j] *= n[j] @ r[j] / (n[j] @ (p[j] / (p[j] + p)))
    return p


def slow_resemblance(logits, c, priors):
    return (r_matrix(logits, c) + np.eye(c)).prod(axis=1)


def slow_corrected(logits, c, priors):
    r, q = r_matrix(logits[:10], c), np.triu(r_matrix(logits[10:], c))
    return (r * (q + q.T)).sum(axis=1)


@pytest.mark.parametrize(
    ("decoder", "slow"),
    [
        (d.WuLinWeng(), slow_wu_lin_weng),
        (d.HastieTibshirani(), slow_hastie_tibshirani),
        (d.Resemblance(), slow_resemblance),
        (d.Corrected(), slow_corrected),
        (d.Sigmoid(), lambda logits, c, priors: expit(logits)),
    ],
)
def test_against_the_formula(decoder, slow):
    data = held_out(decoder.own_code(5))
    fitted = decoder.fit(data)
    priors = np.bincount(data.labels, data.weights)
    for row in data.margins[:4]:
        expected = slow(-(fitted.sigmoids.slopes * row + fitted.sigmoids.offsets), 5, priors)
        np.testing.assert_allclose(
            proba(fitted, row[None])[0], expected / expected.sum(), atol=1e-7
        )


@pytest.mark.parametrize("classes", [3, 10, 26])
def test_a_large_batch_is_coupled_by_the_same_formula(classes):
    code = codes.ovo(classes)
    logits = np.random.default_rng(0).uniform(-12, 12, (70, code.shape[1]))
    expected = [slow_wu_lin_weng(row, classes, None) for row in logits]
    np.testing.assert_allclose(proba(unit(d.WuLinWeng(), code), logits), expected, atol=1e-10)


def test_the_raw_sigmoids_stay_reachable():
    X, y = blobs(classes=4)
    svc = SVC(decoder="sigmoid").fit(X, y)
    raw = svc.decoder_.raw_proba(svc.margins(X))
    np.testing.assert_allclose(raw, expit(-(svc.probA_ * svc.margins(X) + svc.probB_)))
    np.testing.assert_allclose(svc.predict_proba(X), raw / raw.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("normalize", "at_zero"), [(False, 1), (True, 0.5)])
def test_likelihood_on_a_sparse_code(normalize, at_zero):
    code, logits = codes.sparse(5), np.random.default_rng(0).normal(size=35)
    logits += 4 * code[2]
    factors = np.select([code > 0, code < 0], [expit(logits), expit(-logits)], at_zero)
    w = factors.prod(axis=1)
    expected = w / w.sum() if normalize else w + (1 - w.sum()) / 5
    np.testing.assert_allclose(
        proba(unit(d.Likelihood(normalize), code), logits[None])[0], expected
    )


def test_likelihood_keeps_its_label_when_every_word_is_unlikely():
    code = codes.dense(10)
    logits = 0.2 * code[7] + 30 * (code[7] == code[3]) * (code[7] == code[0]) * -code[7]
    additive, normalised = (unit(d.Likelihood(flag), code) for flag in (False, True))
    assert proba(additive, logits[None]).argmax() == proba(normalised, logits[None]).argmax() != 0


@pytest.mark.parametrize(
    ("decoder", "loss"),
    [
        (d.Hamming(), lambda z: (1 - np.sign(z)) / 2),
        (d.Linear(), lambda z: -z),
        (d.Hinge(), lambda z: max(0, 1 - z)),
    ],
)
def test_loss_decoding(decoder, loss):
    data = held_out(codes.sparse(5))
    fitted, row = decoder.fit(data), data.margins[0]
    distances = np.array([sum(map(loss, word * row)) for word in data.code])
    np.testing.assert_allclose(proba(fitted, row[None])[0], softmax(-fitted.scale * distances))


def test_the_softmax_scale_minimises_the_smoothed_loss():
    data = held_out(codes.ova(4))
    true = ((data.counts + 1) / (data.counts + 2))[data.labels, None]
    targets = np.where(np.eye(4)[data.labels] == 1, true, (1 - true) / 3)

    def loss(scale):
        return -data.weights @ (targets * np.log(softmax(scale * data.margins, axis=1))).sum(axis=1)

    expected = minimize_scalar(loss, bounds=(0, 20), options={"xatol": 1e-9}).x
    assert d.Softmax().fit(data).scale == pytest.approx(expected, rel=1e-6)


def test_coupling_and_blend_are_tempered_wu_lin_weng():
    data = held_out(d.Blend.own_code(4))
    pairs = replace(data, margins=data.margins[:, :6], code=data.code[:, :6])
    coupling, blend = d.Coupling().fit(pairs), d.Blend().fit(data)
    logs = np.log(
        [slow_wu_lin_weng(row, 4, None) for row in coupling.sigmoids.logits(pairs.margins)]
    )
    np.testing.assert_allclose(
        proba(coupling, pairs.margins), softmax(coupling.scale * logs, axis=1)
    )

    def blended(scales):
        return softmax(scales[0] * data.margins[:, 6:] + scales[1] * logs, axis=1)

    def loss(scales):
        truth = blended(scales)[np.arange(300), data.labels]
        return -data.unit_weights @ np.log(truth) + 0.1 * np.sum((scales - [0, 1]) ** 2)

    found = np.array([blend.margin_scale, blend.coupling_scale])
    np.testing.assert_allclose(proba(blend, data.margins), blended(found))
    np.testing.assert_allclose(found, minimize(loss, np.ones(2)).x, rtol=1e-3)


def test_coupling_lends_a_rare_class_the_others_slope():
    X, y = blobs(600, 4)
    keep = (y < 3) | (np.cumsum(y == 3) <= 2)
    own, shrunken = (
        SVC(decoder=name).fit(X[keep], y[keep]) for name in ("wu-lin-weng", "coupling")
    )
    rare = own.code_[3] != 0
    gaps = [
        np.abs(svc.probA_[rare] - np.median(svc.probA_[~rare])).mean() for svc in (own, shrunken)
    ]
    assert gaps[1] < gaps[0]


@pytest.mark.parametrize("optimizer", ["newton", "platt"])
def test_sigmoids_minimise_platts_loss(optimizer):
    data = held_out(codes.ovo(3))
    sigmoids = d.WuLinWeng(optimizer=optimizer).fit(data).sigmoids
    for machine, signs in enumerate(data.code[data.labels].T):
        f, w = data.margins[signs != 0, machine], data.weights[signs != 0]
        high, low = (signs > 0).sum(), (signs < 0).sum()
        t = np.where(signs[signs != 0] > 0, (high + 1) / (high + 2), 1 / (low + 2))

        def loss(ab, f=f, w=w, t=t):
            z = ab[0] * f + ab[1]
            return w @ (np.logaddexp(0, z) - (1 - t) * z)

        found = [sigmoids.slopes[machine], sigmoids.offsets[machine]]
        np.testing.assert_allclose(found, minimize(loss, [0, 0]).x, atol=1e-4)


@pytest.mark.parametrize("optimizer", ["newton", "platt"])
def test_a_slope_never_changes_sign(optimizer):
    data = held_out(codes.ovo(2))
    inverted = replace(data, margins=-data.margins, weights=np.ones(300))
    decoder = d.WuLinWeng(optimizer=optimizer).fit(inverted)
    assert decoder.sigmoids.slopes[0] < 0
    np.testing.assert_allclose(proba(decoder, data.margins)[0], data.counts / 300, atol=5e-3)


def test_wu_lin_weng_agrees_with_libsvm():
    X, y = blobs(300, 5, spread=2)
    peer = svm.SVC(probability=True, decision_function_shape="ovo", random_state=0).fit(X, y)
    decoder = d.WuLinWeng(code=codes.ovo(5), sigmoids=d.Sigmoids(peer.probA_, peer.probB_))
    # LIBSVM stops iterating at 0.005 / classes.
    np.testing.assert_allclose(
        proba(decoder, peer.decision_function(X)), peer.predict_proba(X), atol=4e-3
    )
