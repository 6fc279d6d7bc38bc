"""What the terms in the commands' output mean."""

from suresvm.cli.terminal import Facts

_MEANINGS = {
    "held-out": "A training row, judged as if the model had not seen it.",
    "log-loss": "Scores the probabilities: lower is better, 0 is perfect.",
    "calibration error": "The mean gap between how sure it is and how often right.",
    "balanced accuracy": "The mean of the classes' recall.",
    "ROC AUC": "1 ranks the rows perfectly, and 0.5 at random.",
    "average precision": "1 ranks all rows of that class first.",
    "precision": "Of the rows given a label, the share that truly have it.",
    "recall": "Of the rows that truly have a label, the share given it.",
    "format": "The version of the model file's layout.",
    "features": "The numbers that each row is turned into.",
    "support vectors": "Training rows that it keeps, to compare new rows with.",
    "scale": "How the columns are brought to like ranges.",
    "ensemble": "Models of different kinds. A member's weight is its say in the answer.",
    "kernel": "How the similarity of two rows is measured.",
    "C": "How hard an SVM tries to fit every training row.",
    "gamma": "How fast similarity falls with distance.",
    "bias": "How each binary SVM's constant term is fitted.",
    "binary SVMs": "Each tells two groups of classes apart.",
    "code": "Which classes each binary SVM separates: ovo is each pair, and ova each class against "
    "the rest. The help of train has the others.",
    "decoder": "How the binary SVMs' scores become probabilities.",
    "calibrated by": "Where the held-out scores came from. span estimates them without training "
    "again, folds leave out each part of the rows in turn, and train holds nothing out, so that "
    "its probabilities are too sure.",
    "tuned": "The search for those settings. A point is one trial.",
    "importance": "Each column's share of the influence on the answers.",
    "time": "Later periods were each predicted by a model of the rows before them.",
    "entities": "Things with several rows each, such as patients. A model may recognise them.",
    "cascade": "A small, quick model answers the easy rows first.",
    "threshold": "An answer with a lower probability is rejected; at 0, none is for that alone. A "
    "kernel value is a row's similarity to a training row.",
    "revision": "It rises with each update and each new rule.",
    "costs": "The answer is the cheapest on average, not always the likeliest.",
    "reject cost": "A row is rejected if answering it is expected to cost more.",
    "priors": "The classes' shares where the model will be used.",
    "reject at": "The share of rows to leave unanswered, least sure first, to get the error that "
    "low. It is optimistic, since it was found on these very rows.",
    "seconds": "Later codes reuse work (kernel rows), so they look quicker.",
}
# These also stand within the lines of an ensemble's members.
_WITHIN_LINES = ("held-out", "log-loss", "C", "gamma")


def meanings(*terms: str) -> Facts:
    return [(term, meaning) for term, meaning in _MEANINGS.items() if term in terms]


def terms_in(facts: Facts) -> Facts:
    words = {word for fact in facts for word in " ".join(fact).split()}
    names = [name.removeprefix("held-out ").removeprefix("training ") for name, _ in facts]
    return meanings(*names, *words.intersection(_WITHIN_LINES))
