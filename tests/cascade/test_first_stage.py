"""The parts of a cascade, each against a slow and obvious version."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import blobs, gram
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from suresvm import SVC
from suresvm.cascade import exits
from suresvm.cascade import network as training
from suresvm.cascade.network import MOST_AXES, fit_network, principal_subspace
from suresvm.decoders.base import HeldOut
from suresvm.model.first_stage import FirstStage, Projection, Units
from suresvm.model.machines import _doubling_samples
from suresvm.parallel.threads import Workers
from suresvm.training.data import TrainingSet
from suresvm.training.folds import make_splits


def some_units(random, offset=0.0, gamma=0.05, extent=1.0):
    axes = np.linalg.qr(random.normal(size=(9, 4))).Q
    projection = Projection(offset + random.normal(size=9), axes)
    return Units(projection, extent * random.normal(size=(30, 4)), gamma)


@pytest.mark.parametrize(
    ("offset", "extent", "form"),
    [(0, 1, np.asarray), (0, 1, sparse.csr_array), (1e9, 1, np.asarray), (0, 1e3, np.asarray)],
)
def test_units_measure_the_true_distance_to_their_centres(offset, extent, form):
    random = np.random.default_rng(0)
    units = some_units(random, offset, extent=extent)
    weights, offsets = random.normal(size=(30, 3)), np.array([0, 0.1, -0.2])
    centres = units.projection.origin + units.centres @ units.projection.axes.T
    rows = centres[random.integers(30, size=5000)] + random.normal(size=(5000, 9))
    scores = np.exp(-0.05 * ((rows[:, None] - centres) ** 2).sum(axis=2)) @ weights
    lead = np.diff(np.sort(scores)[:, -2:])[:, 0]
    least = np.median(lead)

    found = FirstStage(units, weights, least, 2.0, offsets).log_proba(form(rows))
    early, passed = lead > least + 1e-4, lead < least - 1e-4
    assert np.isnan(found[passed]).all()
    assert found[early] == pytest.approx(log_softmax(2 * scores[early] + offsets, axis=1), abs=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_subspace_holds_nearly_as_much_as_the_exact_principal_one(form):
    rows = np.random.default_rng(0).normal(size=(600, 120)) * 0.97 ** np.arange(120) + 5
    outside = principal_subspace(form(rows), np.arange(600)).apply(rows)[:, -1]
    least = (np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)[MOST_AXES:] ** 2).sum()
    assert 0.999 * least <= (outside**2).sum() < 1.03 * least


def test_each_folds_weights_approach_the_least_squared_hinge_of_the_others(monkeypatch):
    monkeypatch.setattr(training, "_STEPS", 300)
    random = np.random.default_rng(0)
    units, (X, y) = some_units(random), blobs(300, features=9)
    values, is_own = units.activations(units.projection.apply(X)), y[:, None] == np.arange(3)
    counts = random.uniform(0.5, 2, 300)
    pieces = [
        training.Piece(values[k::3], is_own[k::3], counts[k::3], slice(10 * k, 10 * k + 10))
        for k in range(3)
    ]
    found = training.fit_without_each(units, pieces, Workers(1))[:, 0]

    others, centres = np.arange(300) % 3 > 0, units.centres[10:]
    penalty = training._PENALTY * gram(centres, centres, gamma=0.05) + training._RIDGE * np.eye(20)

    def loss(flat):
        own = flat.reshape(20, 3)
        scores = values[others, 10:] @ own
        short = np.where(is_own[others], 1 - scores, scores).clip(min=0)
        return counts[others] @ (short**2).sum(axis=1) + np.trace(own.T @ penalty @ own)

    assert not found[:10].any()
    assert loss(found[10:].ravel()) == pytest.approx(minimize(loss, np.zeros(60)).fun, rel=1e-3)


@pytest.mark.parametrize("copies", [1, 4])
def test_held_out_scores_know_nothing_of_random_labels(copies):
    """With groups of similar rows too, whose labels it would learn from one another."""
    random = np.random.default_rng(0)
    groups = np.arange(2400) // copies
    X = random.normal(size=(2400, 30))[groups] + 0.3 * random.normal(size=(2400, 30))
    data = TrainingSet.unweighted(X, random.integers(2, size=2400)[groups], groups)
    network = fit_network(data, random.random(2400), make_splits(data, 5), 300, Workers(1))
    seen = network.units.weighted(network.units.projection.apply(X[data.rows]), network.weights)
    assert (seen.argmax(axis=1) == data.labels).mean() > 0.6
    assert (network.held_out_scores.argmax(axis=1) == data.labels).mean() < 0.55


def stages_of(seed, sharpness, noise):
    random = np.random.default_rng(seed)
    logits = 3 * random.normal(size=(400, 3))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    scores = ((logits + noise * random.normal(size=logits.shape)) / 7).round(2)  # with ties
    counts = random.integers(1, 4, 400).astype(float)
    first = HeldOut(scores, labels, counts, np.eye(3, dtype=int), counts)
    full = log_softmax(logits + sharpness * np.eye(3)[labels], axis=1)
    return exits.Stages(first, np.exp(full), counts)


@given(st.integers(0, 99), st.sampled_from([0.002, 0.01, 0.05]))
def test_the_exit_is_the_widest_within_the_disagreement(seed, most):
    stages = stages_of(seed, sharpness=-2, noise=0.7)  # so that its loss sets no limit
    leads = np.diff(np.sort(stages.first.margins)[:, -2:])[:, 0]
    differing = stages.counts * (stages.first.margins.argmax(1) != stages.full_proba.argmax(1))
    allowed = [
        lead
        for lead in leads[leads >= exits._LEAST_LEAD]
        if (differing[leads >= lead].sum() + 1) / (stages.counts.sum() + 1) <= most
    ]
    assert exits.choose_exit(stages, most).least_lead == min(allowed)


def test_the_exit_narrows_where_early_answers_would_add_much_loss():
    stages = stages_of(0, sharpness=2, noise=0.7)  # the full model knows more
    found, first = exits.choose_exit(stages, 0.5), stages.first
    own = np.arange(400), first.labels
    full = np.log(stages.full_proba[own])
    added = (full - found.log_proba(first.margins)[own]) * stages.counts
    added[stages.differs & (added < 0)] = 0
    leads, allowed = exits.lead_of(first.margins), -0.1 * full @ stages.counts
    kept, wider = added[found.is_early], added[leads >= leads[~found.is_early].max() - 1e-9]
    assert 0.1 < found.is_early.mean() < 0.7
    assert kept.sum() + kept.max() <= allowed < wider.sum() + wider.max()


def test_overturning_the_full_models_errors_buys_no_wider_exit():
    stages = stages_of(0, sharpness=2, noise=0.7)
    first, full = stages.first, stages.full_proba.copy()
    is_right = first.margins.argmax(axis=1) == first.labels
    surest = np.argsort(-exits.lead_of(first.margins) * is_right)[:3]
    full[surest] = np.eye(3)[first.labels[surest] - 1] * 0.997 + 0.001
    found = exits.choose_exit(exits.Stages(first, full, stages.counts), 0.5)
    own = np.arange(400), first.labels
    losses = -np.log(full[own]) * stages.counts
    added = -found.log_proba(first.margins)[own] * stages.counts - losses
    added[surest] = 0
    assert 0 < added[found.is_early].sum() <= 0.1 * losses.sum()


@given(st.integers(1, 20_000))
def test_the_doubling_samples_take_each_vector_once(count):
    taken = np.concatenate([np.arange(count)[some] for some in _doubling_samples(count)])
    assert np.array_equal(np.sort(taken), np.arange(count))


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_similarity_is_exact_unless_it_is_enough(kernel, form):
    (X, y), (T, _) = blobs(1500, spread=3), blobs(700, spread=4, seed=1)
    svc = SVC(kernel=kernel, gamma=0.3, probability=False).fit(form(X), y)
    exact = gram(T, X[svc.support_], kernel, 0.3).max(axis=1)
    enough = np.quantile(exact, 0.2)
    found, far = svc.kernel_model_.machines.similarity(form(T), enough), exact < enough
    assert found[far] == pytest.approx(exact[far], abs=1e-5)
    assert ((enough <= found + 1e-5) & (found <= exact + 1e-5))[~far].all()
    assert (found < exact - 1e-3).mean() > 0.2  # so it did stop early
