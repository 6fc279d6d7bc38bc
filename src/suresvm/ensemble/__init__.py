"""`AutoSVC`'s ensemble: its candidate members, their selection and their weights."""

from suresvm.ensemble.base import Candidate
from suresvm.runtime.imports import load_entry

# Besides the plain one, which comes first. Each is fitted in turn, if it applies to the data.
_TABLE = (
    "svms:StandardExponential",
    "svms:NormalExponential",
    "svms:NormalLaplacian",
    "svms:NormalGaussian",
    "ard_svm:ArdLaplacian",
    "svms:WordsLaplacian",
    "svms:WordsExponential",
    "svms:WordsBalanced",
)
CANDIDATES: list[type[Candidate]] = [load_entry(__name__, entry) for entry in _TABLE]
