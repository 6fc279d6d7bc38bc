"""The choices of options, in plain words.

The library's own tables need NumPy, which `--help` must not wait for. A test holds the two alike.
"""

from collections.abc import Mapping

SCALES = {
    "robust": "each column to 0..1, with stray values clipped",
    "minmax": "each column to 0..1",
    "standard": "each to mean 0 and variance 1",
    "normal": "each by rank, to a bell curve",
    "shared": "all by one range, as suits pixels",
    "none": "as they are",
}
KERNELS = {
    "rbf": "a bell curve of the distance between rows",
    "laplacian": "falls with the sum of their differences",
    "exponential": "falls with their distance",
    "linear": "their dot product, for straight boundaries",
    "poly": "a power of the dot product",
    "sigmoid": "tanh of the dot product",
}
HOLDING_OUT = {
    "auto": "span if it passes its checks, else 5 folds",
    "span": "an estimate that needs no retraining",
    "N": "a number of folds, each left out in turn",
    "train": "leave nothing out, which flatters",
    "validation": "to tune, leave out a third of the rows",
    "bound": "to tune, use a loose bound on the errors",
}
BIASES = {
    "free": "fitted freely, as in most SVMs",
    "kernel": "by adding 1 to the kernel",
}
CODES = {
    "auto": "what the decoder needs; usually ovo",
    "ovo": "one for each pair of classes",
    "ova": "one for each class, against all the others",
    "dense": "random splits of all the classes",
    "sparse": "random splits of about half of them",
    "complete": "every split of the classes in two",
    "ordinal": "one for each cut of the sorted classes",
}
DECODERS = {
    "auto": "the first of these that fits the code",
    "coupling": "for ovo; usually the best",
    "softmax": "for ova",
    "blend": "trains both ovo and ova; good on digits",
    "wu-lin-weng": "for ovo, as in LIBSVM",
    "hastie-tibshirani, resemblance": "others for ovo",
    "corrected": "also trains each pair against the rest",
    "sigmoid": "another for ova",
    "hinge, linear, hamming, likelihood": "for any code",
}
SCOPES = {
    "global": "one gamma, judged by the whole model",
    "local": "one gamma, judged by the binary SVMs",
    "per-machine": "a gamma for each binary SVM",
    "mixture": "a mix of the global and local models",
}
SCORINGS = {
    "auto": "log_loss, or accuracy with --cv bound",
    "log_loss": "the best probabilities",
    "accuracy": "the fewest errors",
    "balanced_accuracy": "the same, with every class counting alike",
    "roc_auc, average_precision": "the best ranking of the rows",
    "area_under_error_reject_curve": "the fewest errors once doubtful rows are rejected",
}
DEVICES = {"cpu": "the processor", "cuda": "an NVIDIA GPU"}


def with_choices(text: str, choices: Mapping[str, str]) -> str:
    return "\n".join([text, *(f"{name}: {meaning}" for name, meaning in choices.items())])
