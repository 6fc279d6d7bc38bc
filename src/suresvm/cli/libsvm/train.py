"""suresvm svm-train"""

import typer

from suresvm.cli.help import Entry, Page
from suresvm.cli.libsvm.flags import ABOUT_DATA, failing_as_libsvm, parse

HELP = Page(
    unparsed={
        "Arguments": {
            "DATA": Entry(ABOUT_DATA),
            "MODEL": Entry("The model file to write.", "DATA's name with .model added"),
        },
        "Main options": {
            "-c COST": Entry("How hard to try to fit every training row.", "1"),
            "-g GAMMA": Entry(
                "How fast the likeness of two rows falls with their distance.",
                "1 / the largest index",
            ),
            "-b 0|1": Entry("With 1, also fit probabilities.", "0"),
            "-v N": Entry(
                "Print the accuracy on N parts of the rows, each left out of training in turn, and "
                "write no model.",
                "off",
            ),
            "-wLABEL WEIGHT": Entry("Multiply the cost for this class, as in -w1 5.", "1"),
            "-q": Entry("Print nothing about the training.", "off"),
        },
        "The kernel": {
            "-t 0|1|2|3|4": Entry(
                "How to measure the likeness of two rows.\n0: linear\n1: polynomial\n2: rbf, a "
                "bell curve of their distance\n3: sigmoid\n4: precomputed, and given in DATA",
                "2",
            ),
            "-d DEGREE": Entry("The power in the polynomial kernel.", "3"),
            "-r COEF0": Entry("The constant that the polynomial and sigmoid kernels add.", "0"),
        },
        "The solver": {
            "-m MB": Entry("The memory for keeping computed likenesses.", "half of what is free"),
            "-e EPSILON": Entry("How near to the best fit training must come.", "0.001"),
            "-s 0": Entry("The type of SVM. Only 0, a classifier (C-SVC), is offered.", "0"),
            "-h 0|1": Entry("LIBSVM's shrinking. It is accepted, and has no effect.", "1"),
        },
    },
    examples=["suresvm svm-train -c 10 -g 0.5 -b 1 train.txt train.model"],
)


def svm_train(context: typer.Context) -> None:
    """Train as LIBSVM's svm-train does.

    It takes LIBSVM's flags and files, for scripts that already use them. For new work, use train.
    """
    from suresvm.cli.libsvm.training import run

    with failing_as_libsvm():
        run(*parse(context, dict.fromkeys("stdgrcnpmehbwv", 1) | {"q": 0}, files=range(1, 3)))
