"""suresvm svm-train"""

import typer

from suresvm.cli.libsvm import failing_as_libsvm, parse


@failing_as_libsvm()
def svm_train(context: typer.Context) -> None:
    """Train as LIBSVM's svm-train does.

    It takes LIBSVM's flags and files, for scripts that already use them. For new work, use train.
    DATA has rows in LIBSVM's text format: LABEL INDEX:VALUE ... MODEL is the file to write, by
    default DATA's name with .model added.

    - -c COST: How hard to try to fit every training row. [default: 1]
    - -g GAMMA: How fast the similarity of two rows falls with their distance.
      [default: 1 / the largest index]
    - -b 0|1: With 1, also fit probabilities. [default: 0]
    - -v N: Print the accuracy on N parts of the rows, each left out of training in turn, and write
      no model.
    - -wLABEL WEIGHT: Multiply the cost for this class, as in -w1 5. [default: 1]
    - -q: Print nothing about the training.
    - -t 0|1|2|3|4: The kernel, which measures the similarity of two rows. 0 is linear; 1
      polynomial; 2 rbf, a bell curve of their distance; 3 sigmoid; 4 precomputed, and given in
      DATA. [default: 2]
    - -d DEGREE: The power in the polynomial kernel. [default: 3]
    - -r COEF0: The constant that the polynomial and sigmoid kernels add. [default: 0]
    - -m MB: The memory for keeping computed similarities. [default: half of what is free]
    - -e EPSILON: How near to the best fit training must come. [default: 0.001]
    - -s 0: The type of SVM. Only 0, a classifier (C-SVC), is offered.
    - -h 0|1: LIBSVM's shrinking. It is accepted, and has no effect.
    """
    from suresvm.cli.libsvm.training import run

    run(*parse(context, dict.fromkeys("stdgrcnpmehbwv", 1) | {"q": 0}, files=range(1, 3)))
