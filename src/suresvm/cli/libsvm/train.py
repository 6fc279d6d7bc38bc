"""suresvm svm-train"""

import typer

from suresvm.cli.libsvm.flags import failing_as_libsvm, parse


def svm_train(context: typer.Context) -> None:
    """LIBSVM's svm-train: [options] DATA [MODEL]

    \b
    -s 0        C-SVC, the only type (default 0)
    -t kernel   0 linear, 1 polynomial, 2 rbf, 3 sigmoid, 4 precomputed (default 2)
    -d degree   (default 3)
    -g gamma    (default 1 / the largest index)
    -r coef0    (default 0)
    -c cost     (default 1)
    -m MB       memory for kernel values (default half of what is free)
    -e epsilon  tolerance (default 0.001)
    -h 0|1      shrinking; has no effect
    -b 0|1      fit probabilities (default 0)
    -wi weight  multiply the cost of class i
    -v n        print the n-fold cross-validation accuracy, and write no model
    -q          quiet
    """
    from suresvm.cli.libsvm.training import run

    with failing_as_libsvm():
        run(*parse(context, dict.fromkeys("stdgrcnpmehbwv", 1) | {"q": 0}, files=range(1, 3)))
