"""What went wrong in a fit, as warnings."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from suresvm.solver.solution import Outcome
from suresvm.training.calibration import Losses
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


def warn_of_guess(is_guess: bool) -> None:
    if is_guess:
        message = "max_time ran out before any point was judged, so C and gamma are a guess."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def warn_of_shortfall(losses: Losses | None) -> None:
    if losses is not None:
        gap = ", a gap that chance could give" if losses.own < losses.of_shares else ""
        warnings.warn(
            "The model is no better than the class shares alone, as far as held-out rows can "
            f"tell: its log-loss is {losses.own:.3f}, and theirs is {losses.of_shares:.3f}{gap}. "
            "The features may say little about the labels, or need scaling, more rows or other "
            "settings.",
            stacklevel=3,
        )
