"""The learners that read the embeddings of texts. The others read their words instead."""

import numpy as np

from suresvm.ensemble.features import Preparation
from suresvm.ensemble.svms import Svm
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.runtime.arrays import Floats, Integers, to_dense
from suresvm.tables.scaling import PartScaling, Scaling

_MOST_OTHER_FEATURES = 256


class Embedding(Svm):
    name = "embedding"
    kernel = GaussianKernel
    against_all = True

    def applies(self) -> bool:
        return len(self.features.texts.embeddings) > 0

    def scaling(self) -> tuple[str, Preparation]:
        embeddings = self.features.texts.embeddings
        return "as given", self._only(embeddings, np.ones(len(embeddings)))

    def _only(self, features: Integers, spread: Floats) -> Preparation:
        scaling = Scaling(np.zeros(len(features)), spread)
        return (PartScaling(self.features.samples.shape[1], features, scaling, keeps_rest=False),)


class EmbeddingAndColumns(Embedding):
    """The embeddings are one block, with as much variance as the other columns have together."""

    name = "embedding and columns"

    def applies(self) -> bool:
        return super().applies() and self._variance(self._others()) > 0

    def scaling(self) -> tuple[str, Preparation]:
        embeddings, others = self.features.texts.embeddings, self._others()
        features = np.union1d(embeddings, others)
        ratio = np.sqrt(self._variance(others) / max(self._variance(embeddings), 1e-12))
        return "blocks", self._only(features, np.where(np.isin(features, others), ratio, 1.0))

    def _others(self) -> Integers:
        """The commonest features of the columns that are no texts."""
        samples, for_trees = self.features.samples, self.features.for_trees
        usable = np.arange(samples.shape[1]) if for_trees is None else for_trees.for_kernels
        others = np.setdiff1d(usable, np.concatenate(self.features.texts))
        counts = (samples[:, others] != 0).sum(axis=0)
        return others[np.argsort(-counts, kind="stable")[:_MOST_OTHER_FEATURES]]

    def _variance(self, features: Integers) -> float:
        return float(to_dense(self.features.samples[:, features]).var(axis=0).sum())
