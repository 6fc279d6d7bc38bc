"""Margins to log-probabilities, or to votes: one function for each decoder's `log_proba`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from suresvm import decoders
from suresvm.codes import ova, ovo, two_against_all
from suresvm.codes.matrix import locate
from suresvm.codes.regular import pairs
from suresvm.converters.onnx import coupling
from suresvm.converters.onnx.graph import refusal
from suresvm.converters.onnx.tensor import Tensor, log_sigmoid, log_softmax, log_sum_exp
from suresvm.decoders.base import CodeMaker, Decoder
from suresvm.decoders.likelihood import LEAST_TOTAL
from suresvm.decoders.losses import LossDecoder
from suresvm.runtime.arrays import Integers


def decode(decoder: Decoder, margins: Tensor) -> Tensor:
    """Rows x classes, from rows x machines."""
    if type(decoder) not in _BY_KIND:
        raise refusal(f"the decoder {type(decoder).__name__}")
    return _BY_KIND[type(decoder)](decoder, margins)


def count_votes(margins: Tensor, code: Integers, break_ties: bool) -> Tensor:
    says_positive = (margins > 0).astype(np.float64)
    abstentions = (code == 0).sum(axis=1)
    votes = _sums_by_class(says_positive, 1 - says_positive, code)
    votes += (abstentions - abstentions.min()) / 2
    if break_ties:
        sums = margins @ code.T
        squash = 3 if abstentions.min() == abstentions.max() else 5
        votes += sums / (squash * (abs(sums) + 1))
    return votes


def _coupling(decoder: decoders.Coupling, margins: Tensor) -> Tensor:
    logits = _part(decoder, ovo, _logits(decoder.sigmoids, margins))
    return log_softmax(decoder.scale * _coupled(logits, len(decoder.code)))


def _softmax(decoder: decoders.Softmax, margins: Tensor) -> Tensor:
    return log_softmax(decoder.scale * _part(decoder, ova, margins))


def _blend(decoder: decoders.Blend, margins: Tensor) -> Tensor:
    logits = _logits(decoder.pair_sigmoids, _part(decoder, ovo, margins))
    from_pairs = decoder.coupling_scale * _coupled(logits, len(decoder.code))
    return log_softmax(decoder.margin_scale * _part(decoder, ova, margins) + from_pairs)


def _wu_lin_weng(decoder: decoders.WuLinWeng, margins: Tensor) -> Tensor:
    logits, n_classes = _part(decoder, ovo, _logits(decoder.sigmoids, margins)), len(decoder.code)
    if decoder.libsvm_order is None or n_classes == 2:
        return coupling.wu_lin_weng(logits, n_classes)
    if sorted(decoder.libsvm_order) != list(range(n_classes)):
        raise ValueError("libsvm_order must name each class's position once.")
    return coupling.wu_lin_weng_as_libsvm(logits, decoder.libsvm_order)


def _hastie_tibshirani(decoder: decoders.HastieTibshirani, margins: Tensor) -> Tensor:
    logits = _part(decoder, ovo, _logits(decoder.sigmoids, margins))
    weights = 1 - np.eye(len(decoder.code))
    if decoder.weighted:
        weights *= np.add.outer(decoder.priors, decoder.priors)
    return coupling.hastie_tibshirani(logits, weights)


def _resemblance(decoder: decoders.Resemblance, margins: Tensor) -> Tensor:
    logits, n_classes = _part(decoder, ovo, _logits(decoder.sigmoids, margins)), len(decoder.code)
    log_priors = np.log(decoder.priors) if decoder.correct_priors else np.zeros(n_classes)
    first, second = pairs(n_classes)
    logits -= log_priors[first] - log_priors[second]
    log_r = coupling.by_class(log_sigmoid(logits), log_sigmoid(-logits), n_classes, diagonal=0)
    return log_softmax(log_r.sum(axis=2).without_axis(2) + log_priors)


def _corrected(decoder: decoders.Corrected, margins: Tensor) -> Tensor:
    logits, n_classes = _logits(decoder.sigmoids, margins), len(decoder.code)
    log_q = log_sigmoid(_part(decoder, two_against_all, logits)) if n_classes > 2 else 0.0
    pairwise = _part(decoder, ovo, logits)
    for_first, for_second = log_sigmoid(pairwise) + log_q, log_sigmoid(-pairwise) + log_q
    terms = coupling.by_class(for_first, for_second, n_classes, diagonal=-np.inf)
    return log_softmax(log_sum_exp(terms, axis=2).without_axis(2))


def _sigmoid(decoder: decoders.Sigmoid, margins: Tensor) -> Tensor:
    return log_softmax(log_sigmoid(_part(decoder, ova, _logits(decoder.sigmoids, margins))))


def _likelihood(decoder: decoders.Likelihood, margins: Tensor) -> Tensor:
    logits, code = _logits(decoder.sigmoids, margins), decoder.code
    log_w = _sums_by_class(log_sigmoid(logits), log_sigmoid(-logits), code)
    if decoder.normalize:
        return log_softmax(log_w - np.log(2) * (code == 0).sum(axis=1))
    log_total = log_sum_exp(log_w, axis=1)
    kept = log_total.clip(LEAST_TOTAL, 0)
    share = ((1 - kept.exp()) / len(code)).at_least(1e-300)
    return ((log_w + (kept - log_total)).exp() + share).log()


def _by_loss(loss: Callable[[Tensor], Tensor], decoder: LossDecoder, margins: Tensor) -> Tensor:
    at_zero = decoder.loss(np.zeros(1)) * (decoder.code == 0).sum(axis=1)
    distances = _sums_by_class(loss(margins), loss(-margins), decoder.code) + at_zero
    return log_softmax(-decoder.scale * distances)


def _logits(sigmoids: decoders.Sigmoids, margins: Tensor) -> Tensor:
    return margins * -sigmoids.slopes - sigmoids.offsets


def _part(decoder: Decoder, make: CodeMaker, by_machine: Tensor) -> Tensor:
    """Margins or logits, in the columns and signs of a code that the decoder needs."""
    part = make(len(decoder.code))
    if np.array_equal(part, decoder.code):
        return by_machine
    found = locate(part, decoder.code)
    assert found is not None
    columns, signs = found
    return by_machine.take(columns, axis=1) * signs


def _coupled(logits: Tensor, n_classes: int) -> Tensor:
    if n_classes == 2:
        return log_softmax(logits * [0.5, -0.5])
    return coupling.wu_lin_weng(logits, n_classes)


def _sums_by_class(if_positive: Tensor, if_negative: Tensor, code: Integers) -> Tensor:
    """Over the machines, of whichever value goes with the class's sign in each."""
    return if_positive @ (code.T > 0) + if_negative @ (code.T < 0)


_BY_KIND: dict[type[Decoder], Callable[[Any, Tensor], Tensor]] = {
    decoders.Coupling: _coupling,
    decoders.Softmax: _softmax,
    decoders.Blend: _blend,
    decoders.WuLinWeng: _wu_lin_weng,
    decoders.HastieTibshirani: _hastie_tibshirani,
    decoders.Resemblance: _resemblance,
    decoders.Corrected: _corrected,
    decoders.Sigmoid: _sigmoid,
    decoders.Likelihood: _likelihood,
    decoders.Hinge: partial(_by_loss, lambda z: (1 - z).at_least(0)),
    decoders.Linear: partial(_by_loss, lambda z: -z),
    decoders.Hamming: partial(_by_loss, lambda z: (1 - z.apply("Sign")) / 2),
}
