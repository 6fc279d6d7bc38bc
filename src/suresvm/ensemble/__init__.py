"""`AutoSVC`'s ensemble: its base learners, their selection and their weights."""

from suresvm.ensemble.base import Learner
from suresvm.runtime.imports import load_entry

# Besides the plain one, which comes first. Each is tried if it applies to the data.
_TABLE = (
    "svms:StandardExponential",
    "svms:NormalExponential",
    "svms:NormalLaplacian",
    "svms:NormalGaussian",
    "ard_svm:ArdLaplacian",
    "svms:WordsLaplacian",
    "svms:WordsExponential",
    "svms:WordsBalanced",
    "svms:Embedding",
    "svms:EmbeddingAndColumns",
    "boosting:BoostedTrees",
    "boosting:TreesOnTargetStatistics",
    "logistic:Logistic",
)
LEARNERS: list[type[Learner]] = [load_entry(__name__, entry) for entry in _TABLE]
