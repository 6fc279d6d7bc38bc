"""A solver's outcomes as scikit-learn's warnings."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from suresvm.solver.solution import Outcome
from suresvm.training.problem import SCALE_ADVICE

_WARNINGS = {
    Outcome.STALLED: f"The solver stalled before it converged. {SCALE_ADVICE}",
    Outcome.OUT_OF_STEPS: f"The solver reached max_iter before it converged. {SCALE_ADVICE}",
    Outcome.OUT_OF_TIME: "The solver reached max_time before it converged.",
}


def warn_unless_converged(outcomes: set[Outcome]) -> bool:
    """Returns whether it warned."""
    messages = [text for outcome, text in _WARNINGS.items() if outcome in outcomes]
    for message in messages:
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return bool(messages)
