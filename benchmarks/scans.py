"""Plain training on images: real scans, MNIST, fields, dirty paper, and boxes without one digit."""

import time
import warnings
import zipfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.data import mnist
from benchmarks.markdown import header, row
from benchmarks.paper import DIRT, scans, side_by_side
from suresvm import SVC, AutoClassifier
from suresvm.features import ConcavityContour, GradientDirections
from suresvm.fields import FieldReader, luhn
from suresvm.images.pixels import grey_of
from suresvm.metrics import error_reject_curve

N_ON_PAPER, N_TEST, N_BLANKS, N_PAIRS = 5000, 2000, 300, 1000
SEED = 2
GAPS = {"apart": (2, 4, 8), "touching": (0, -1), "overlapping": (-3, -4)}  # in MNIST's pixels
FIELD_ERROR, N_HALVINGS = 0.01, 10


def run(options: Namespace) -> None:
    (images, digits), (test, truth) = (mnist(options.data, part) for part in ("train", "t10k"))
    scanned = [dida(options.data, part) for part in ("train", "test")]
    features(*scanned)
    header("AutoClassifier()", "", "error", "target", "rejected for it", "seconds")
    plain("DIDA", *scanned, 0.01)
    model = plain("MNIST", (images, digits), (test, truth), 0.001)
    writers = pd.read_csv(options.data / "nist" / "t10k-origin.csv")["writer"].to_numpy()
    fields(model, test, truth, writers)
    on_paper = scans(images[:N_ON_PAPER]), digits[:N_ON_PAPER]
    gate = AutoClassifier(max_error=0.005).fit(*on_paper)
    dirty_digits(gate, model, test[-N_TEST:], truth[-N_TEST:])
    no_single_digit(gate, test)


def dida(folder: Path, part: str) -> tuple[list[np.ndarray], np.ndarray]:
    with zipfile.ZipFile(folder / "dida" / f"{part}.zip") as archive:
        names = sorted(name for name in archive.namelist() if not name.endswith("/"))
        images = [grey_of(Image.open(archive.open(name))) for name in names]
    return images, np.array([int(Path(name).parent.name) for name in names])


def _figures(model, X, y, max_error: float) -> tuple[str, str]:
    curve = error_reject_curve(y, model.predict_proba(X), labels=model.classes_)
    return f"{curve.error_rate[-1]:.2%}", f"{curve.reject_rate_at(max_error):.1%}"


def features(training, test) -> None:
    header("SVC(C=10) on DIDA", "", "error", "rejected for 1%", "CPU an image, ms")
    for own in (
        *(ConcavityContour(), ConcavityContour(clean=False), GradientDirections(clean=False)),
        *(GradientDirections(moments=False), GradientDirections()),
    ):
        name, X_test = repr(own), own.transform(test[0])  # which also compiles
        start = time.process_time()
        X = own.set_params(n_jobs=1).transform(training[0])
        each = 1000 * (time.process_time() - start) / len(X)
        row(name, *_figures(SVC(C=10).fit(X, training[1]), X_test, test[1], 0.01), f"{each:.2f}")


def plain(name: str, training, test, max_error: float) -> AutoClassifier:
    start = time.perf_counter()
    model = AutoClassifier().fit(*training)
    seconds = time.perf_counter() - start
    error, rejected = _figures(model, *test, max_error)
    row(name, error, f"{max_error:.1%}", rejected, f"{seconds:.0f}")
    return model


def fields_by_writers(writers: np.ndarray, random: np.random.Generator, length: int) -> np.ndarray:
    """Positions of images. A field is of one writer, and no image is in two."""
    by_writer = [random.permutation(np.flatnonzero(writers == own)) for own in np.unique(writers)]
    return np.concatenate([own[: len(own) // length * length] for own in by_writer]).reshape(
        -1, length
    )


def fields(model, images: np.ndarray, digits: np.ndarray, writers: np.ndarray) -> None:
    """The reader is fitted on half of the writers, and tested on the others."""
    columns = "fields", "wrong", "accepted", "wrong among accepted", "runs over the target"
    header(f"Five-digit fields, max_error={FIELD_ERROR}", "", *columns)
    random, results = np.random.default_rng(SEED), {}
    for _ in range(N_HALVINGS):
        places = fields_by_writers(writers, random, 5)
        texts = np.array(["".join(map(str, own)) for own in digits[places]], object)
        everyone = random.permutation(np.unique(writers))
        is_test = np.isin(writers[places[:, 0]], everyone[::2])
        plain, checked = ({"max_error": FIELD_ERROR, "check": own} for own in (None, luhn))
        fitted = FieldReader(model, **plain).fit(images[places[~is_test]], texts[~is_test])
        for name, reader, tested in (
            ("without fit", FieldReader(model, **plain), is_test),
            ("fitted", fitted, is_test),
            ("check=luhn, without fit", FieldReader(model, **checked), list(map(luhn, texts))),
        ):
            decision = reader.decide(images[places[tested]])
            wrong, accepted = decision.prediction != texts[tested], decision.accepted
            figures = len(wrong), wrong.mean(), accepted.mean(), wrong[accepted].mean()
            results.setdefault(name, []).append(figures)
    for name, runs in results.items():
        count, *shares = np.mean(runs, axis=0)
        n_over = sum(run[-1] > FIELD_ERROR for run in runs)
        row(name, round(count), *(f"{own:.2%}" for own in shares), f"{n_over} of {len(runs)}")


def dirty_digits(gate, of_mnist, test: np.ndarray, truth: np.ndarray) -> None:
    columns = "trained on paper", "trained on MNIST", "called blank or crowded"
    header(f"Error on {len(test):,} digits", "", *columns)
    for name, dirt in DIRT.items():
        images = scans(test, dirt, SEED)
        errors = [np.mean(model.predict(images) != truth) for model in (gate, of_mnist)]
        lost = np.mean(gate.input_check_.reasons(images) != "")
        row(name, *(f"{share:.1%}" for share in (*errors, lost)))


def no_single_digit(gate, test: np.ndarray) -> None:
    header("Accepted", "", "boxes", "by the check alone", "with max_error=0.005")
    random, blanks = np.random.default_rng(SEED), np.zeros((N_BLANKS, 28, 28), np.uint8)
    boxes = {f"blank: {name}": scans(blanks, dirt, SEED) for name, dirt in DIRT.items()}
    for name, gaps in GAPS.items():
        partners = test[random.integers(len(test), size=(N_PAIRS, 2))]
        pairs = [side_by_side(left, right, random.choice(gaps)) for left, right in partners]
        boxes[f"two digits: {name}"] = scans(pairs, (), SEED)
    warnings.filterwarnings("ignore", "These rows have drifted")
    for name, images in boxes.items():
        passes = gate.input_check_.reasons(images) == ""
        row(name, len(images), f"{passes.mean():.1%}", f"{gate.accept(images).mean():.1%}")
