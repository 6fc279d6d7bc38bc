"""suresvm demo"""

from suresvm.cli.terminal import print_facts, print_table


def demo() -> None:
    """Train on the digits that scikit-learn ships, and show the results."""
    import numpy as np
    from sklearn.datasets import load_digits

    from suresvm import SVC
    from suresvm.cli.examples import Examples, Roles
    from suresvm.cli.figures import test_figures
    from suresvm.persistence import model_of

    pixels, digits = load_digits(return_X_y=True)
    training, testing = Examples(pixels / 16, digits, Roles()).split(0.4, seed=0)
    svc = SVC(C=10).fit(training.table, training.labels)
    print(f"Trained on {len(training):,} handwritten digits of 8 x 8 pixels.\n")
    print_facts(test_figures(model_of(svc), testing, None).facts("test "))

    proba = svc.predict_proba(testing.table)
    by_confidence = np.argsort(-proba.max(axis=1))
    print("\nThree sure answers, and the five least sure:")
    print_table(
        ["truth", "prediction", "probability", "runner-up", "probability"],
        [
            [
                testing.labels[row],
                first,
                f"{proba[row, first]:.3f}",
                second,
                f"{proba[row, second]:.3f}",
            ]
            for row in (*by_confidence[:3], *by_confidence[-5:])
            for first, second in [np.argsort(-proba[row])[:2]]
        ],
        left=0,
    )
