"""Train each system, and record its answers on the test sets."""

import time
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from sklearn import svm
from sklearn.model_selection import GroupShuffleSplit
from sklearn.multiclass import OneVsRestClassifier

from experiments.milgram import networks
from experiments.milgram.data import Digits
from experiments.milgram.stale import stale_decoder
from suresvm import SVC, TunedSVC
from suresvm.decoders import Resemblance, Sigmoid

PAIR = (7, 9)


@dataclass(frozen=True)
class Answers:
    wrong: np.ndarray
    score: np.ndarray
    """What Chow's rule ranks by, as log-odds."""


def answers(log_outputs: np.ndarray, y: np.ndarray, normalised: bool = True) -> Answers:
    ordered = np.sort(log_outputs, axis=1)
    top = ordered[:, -1]
    rest = logsumexp(ordered[:, :-1], axis=1) if normalised else np.log(-np.expm1(top) + 1e-300)
    return Answers(log_outputs.argmax(axis=1) != y, top - rest)


class Systems:
    def __init__(self, train: Digits, tests: dict[str, Digits], quick: bool, seed: int) -> None:
        self.train, self.tests, self.quick, self.seed = train, tests, quick, seed
        splitter = GroupShuffleSplit(1, test_size=0.25, random_state=seed)
        self.split = next(splitter.split(train.X, groups=train.writers))

    def tune(self) -> dict:
        grid = {"C": [10], "gamma": [0.3, 1]} if self.quick else {}
        return TunedSVC(**grid, cv=[self.split]).fit(self.train.X, self.train.y).best_params_

    def _tested(self, log_outputs, normalised: bool = True) -> dict[str, Answers]:
        return {name: answers(log_outputs(d.X), d.y, normalised) for name, d in self.tests.items()}

    def _decoded(self, svc: SVC, decoder=None) -> dict[str, Answers]:
        decoder = decoder or svc.decoder_
        is_raw = isinstance(decoder, Sigmoid)  # the paper rejects on the sigmoids as they are
        decode = decoder.raw_log_proba if is_raw else decoder.log_proba
        return self._tested(lambda X: decode(svc.margins(X)), not is_raw)

    def _fit(self, **arguments) -> SVC:
        return SVC(**arguments).fit(self.train.X, self.train.y, groups=self.train.writers)

    def on_training_outputs(self, params: dict) -> dict:
        both = self._fit(**params, decoder="blend", cv="train")
        names = ("resemblance", "sigmoid", "softmax")
        return {name: self._decoded(both.with_decoder(name)) for name in names}

    def corrected(self, params: dict) -> dict:
        return {"corrected": self._decoded(self._fit(**params, decoder="corrected", cv="train"))}

    def on_folds(self, params: dict) -> tuple[dict, dict]:
        """The systems calibrated on four folds of writers, and the machine of Figs. 1 and 2."""
        both, results = self._fit(**params, decoder="blend", cv=4), {}
        for name in ("coupling", "blend"):
            results[name] = self._decoded(both.with_decoder(name))
        results["softmax, 4 folds"] = self._decoded(both.with_decoder("softmax"))
        for kind in (Sigmoid, Resemblance):
            newton, platt = (
                both.with_decoder(kind(optimizer=name)) for name in ("newton", "platt")
            )
            fits = {"4 folds": newton.decoder_, "Platt": platt.decoder_}
            fits["Platt, stale target"] = stale_decoder(newton, self.train.y)
            results |= {f"{kind.name}, {how}": self._decoded(newton, d) for how, d in fits.items()}
        machine = np.flatnonzero(newton.code_[list(PAIR)].all(axis=0))[0]
        rows = np.isin(self.train.y, PAIR)
        return results, {
            "margins": newton.held_out_margins_[rows, machine],
            "positive": self.train.y[rows] == PAIR[0],
            "fits": {
                h: (d.sigmoids.slopes[machine], d.sigmoids.offsets[machine])
                for h, d in fits.items()
            },
        }

    def perceptrons(self) -> tuple[dict, dict]:
        common = (self.train, self.split)
        old, old_settings = networks.paper_network(*common, 3 if self.quick else 50, self.seed)
        new, new_settings = networks.modern_network(*common, 2 if self.quick else 20, self.seed)
        results = {
            "MLP": self._tested(old.log_outputs, normalised=False),
            "modern MLP": self._tested(lambda X: np.log(new.predict_proba(X).clip(1e-300))),
        }
        return results, {"MLP": old_settings, "modern MLP": new_settings}

    def costs(self, params: dict) -> dict[str, tuple[int, float]]:
        """Support vectors and seconds, without calibration. LIBSVM is the paper's solver."""
        libsvm = svm.SVC(**params, cache_size=2000)
        models = {
            "pairwise": SVC(**params, probability=False),
            "one against all": SVC(**params, probability=False, code="ova"),
            "pairwise + two against all": SVC(**params, probability=False, decoder="corrected"),
            "pairwise, LIBSVM": libsvm,
            "one against all, LIBSVM": OneVsRestClassifier(libsvm),
        }
        costs = {}
        for name, model in models.items():
            began = time.perf_counter()
            model.fit(self.train.X, self.train.y)
            seconds, parts = time.perf_counter() - began, getattr(model, "estimators_", [model])
            costs[name] = len(np.unique(np.concatenate([part.support_ for part in parts]))), seconds
        return costs
