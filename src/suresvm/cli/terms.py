"""What the terms in the commands' output mean.

Scripts read the lines of the first release, so their terms stay, and are explained beside them.
"""

from suresvm.cli.terminal import Facts

_OF_THE_BUILD = {
    "format": "The version of the model file's layout.",
    "features": "The numbers that each row is turned into.",
    "machines": "Binary SVMs. Each tells two groups of classes apart.",
    "support vectors": "Training rows that it keeps, to compare new rows with.",
    "decoder": "How the binary SVMs' scores become probabilities.",
    "code": "Which classes each binary SVM separates.",
    "kernel": "How the likeness of two rows is measured.",
    "gamma": "How fast likeness falls with distance.",
    "scale": "How the columns are brought to like ranges.",
    "C": "How hard the model tries to fit every training row.",
    "bias": "How each binary SVM's constant term is fitted.",
    "tuned": "The search for those settings. A point is one trial.",
    "calibrated by": "How the probabilities were matched to how often it is right.",
    "importance": "Each column's share of the influence on the answers.",
    "members": "SVMs of different kinds. A weight is one's say in the answer.",
}
_OF_THE_RULE = {
    "threshold": "An answer with a lower probability is rejected.",
    "novelty": "A kernel value is a row's likeness to a training row.",
    "costs": "The answer is the cheapest on average, not always the likeliest.",
    "reject cost": "A row is rejected if answering it is expected to cost more.",
    "priors": "The classes' shares where the model will be used.",
    "cascade": "A small, quick model answers the easy rows first.",
}
_OF_NO_THRESHOLD = {"threshold": "At 0, no row is rejected for its probability alone."}
_OF_FIGURES = {
    "log-loss": "Scores the probabilities: lower is better, 0 is perfect.",
    "calibration error": "The mean gap between how sure it is and how often right.",
}
_BY_CALIBRATION = {
    "span": "Estimates held-out answers without training again.",
    "folds": "Parts of the rows, each held out of training in turn.",
    "train": "No row was held out, so the probabilities are too sure.",
}

BUILD_IN_BRIEF = (
    "The first lines are the model's settings. Binary SVMs (machines) compare a row with stored "
    "training rows (support vectors). A decoder turns their scores into probabilities, calibrated "
    "to match how often it is right."
)
HELD_OUT = ("held-out", "A training row, judged as if the model had not seen it.")
HELD_OUT_MARGINS = ("held-out margins", "Each training row's scores, as if it had not been seen.")
BY_CLASS = [
    ("precision", "Of the rows given this label, the share that truly have it."),
    ("recall", "Of the rows that truly have it, the share given this label."),
]
OF_A_COMPARISON = [
    (
        "code",
        "Which classes each binary SVM separates: ovo is each pair, and ova each class against "
        "the rest. The help of train has the others.",
    ),
    ("decoder", _OF_THE_BUILD["decoder"]),
    ("log-loss", _OF_FIGURES["log-loss"]),
    (
        "reject at",
        "The share of rows to leave unanswered, least sure first, to get the error that low. It "
        "is hopeful, since it was found on these very rows.",
    ),
    ("machines", _OF_THE_BUILD["machines"]),
    ("support vectors", _OF_THE_BUILD["support vectors"]),
    ("seconds", "Later codes reuse work (kernel rows), so they look quicker."),
]


def of_model(facts: Facts) -> Facts:
    """The meaning of each term in a model's description."""
    names_loss = any("log-loss" in value for _, value in facts)
    loss = [("log-loss", _OF_FIGURES["log-loss"])] if names_loss else []
    return [*_among(facts, _OF_THE_BUILD), *of_calibration(facts), *loss, *of_rule(facts)]


def of_calibration(facts: Facts) -> Facts:
    """The way that held-out answers were found, after what they are."""
    methods = dict(facts).get("calibrated by", "").split()
    ways = [(name, meaning) for name, meaning in _BY_CALIBRATION.items() if name in methods]
    return ways if methods in ([], ["train"]) else [HELD_OUT, *ways]


def of_rule(facts: Facts) -> Facts:
    is_unused = ("threshold", "0") in facts
    return _among(facts, _OF_THE_RULE | _OF_NO_THRESHOLD if is_unused else _OF_THE_RULE)


def of_figures(facts: Facts) -> Facts:
    """Of figures whose names have no prefix."""
    return _among(facts, _OF_FIGURES)


def _among(facts: Facts, meanings: dict[str, str]) -> Facts:
    return [(name, meanings[name]) for name, _ in facts if name in meanings]
