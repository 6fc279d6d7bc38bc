"""Digits on dirty paper, blank boxes, and two digits in one box."""

import time
from argparse import Namespace

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.data import mnist
from benchmarks.markdown import header, row
from benchmarks.paper import DIRT, scans, side_by_side
from suresvm import SVC, RejectClassifier
from suresvm.images.encoding import ImageEncoding
from suresvm.input_checks.characters import CharacterProfile

N_TRAINING, N_TEST, N_BLANKS, N_PAIRS = 10_000, 1000, 300, 1000
SEED = 2
GAPS = {"apart": (2, 4, 8), "touching": (0, -1), "overlapping": (-3, -4)}  # in MNIST's pixels
CLEANING, PLAIN = ImageEncoding(clean=True), ImageEncoding(clean=False)


def run(options: Namespace) -> None:
    (images, digits), (test, truth) = (mnist(options.data, part) for part in ("train", "t10k"))
    clean_images(np.concatenate([images, test]), test)

    images, digits = images[:N_TRAINING], digits[:N_TRAINING]
    gate = RejectClassifier(SVC(C=10), max_error=0.005).fit(CLEANING.apply(scans(images)), digits)
    of_mnist = SVC(C=10).fit(CLEANING.apply(images), digits)
    profile = CharacterProfile.fit([CLEANING], scans(images))
    dirty_digits(gate, of_mnist, profile, test[-N_TEST:], truth[-N_TEST:])
    no_single_digit(gate, profile, test)


def clean_images(images: np.ndarray, test: np.ndarray) -> None:
    header("Clean images", "", "images", "whose features change", "time, beside clean=False")
    sets = {
        "MNIST": images,
        "8 x 8 digits": load_digits().images,
        "on paper": scans(test, (), SEED),
    }
    for name, own in sets.items():
        features, seconds = [], []
        for encoding in (CLEANING, PLAIN):
            encoding.apply(own[:1000])  # compiles
            start = time.process_time()
            features.append(encoding.apply(own, n_jobs=1))
            seconds.append(time.process_time() - start)
        changed = np.not_equal(*features).any(axis=1)
        row(name, len(own), int(changed.sum()), f"{seconds[0] / seconds[1]:.1f}x")


def dirty_digits(
    gate, of_mnist, profile: CharacterProfile, test: np.ndarray, truth: np.ndarray
) -> None:
    columns = "clean=False", "trained on paper", "trained on MNIST", "called blank or crowded"
    header(f"Error on {len(test):,} digits", "", *columns)
    for name, dirt in DIRT.items():
        images = scans(test, dirt, SEED)
        features = CLEANING.apply(images)
        answers = (
            gate.estimator_.predict(PLAIN.apply(images)),
            gate.estimator_.predict(features),
            of_mnist.predict(features),
        )
        errors = [np.mean(answer != truth) for answer in answers]
        lost = np.mean(profile.reasons([CLEANING], images) != "")
        row(name, *(f"{share:.1%}" for share in (*errors, lost)))


def no_single_digit(gate, profile: CharacterProfile, test: np.ndarray) -> None:
    header("Accepted", "", "boxes", "by the check alone", "with max_error=0.005")
    random, blanks = np.random.default_rng(SEED), np.zeros((N_BLANKS, 28, 28), np.uint8)
    boxes = {f"blank: {name}": scans(blanks, dirt, SEED) for name, dirt in DIRT.items()}
    for name, gaps in GAPS.items():
        partners = test[random.integers(len(test), size=(N_PAIRS, 2))]
        pairs = [side_by_side(left, right, random.choice(gaps)) for left, right in partners]
        boxes[f"two digits: {name}"] = scans(pairs, (), SEED)
    for name, images in boxes.items():
        passes = profile.reasons([CLEANING], images) == ""
        is_sure = gate.accept(CLEANING.apply(images))
        row(name, len(images), f"{passes.mean():.1%}", f"{np.mean(passes & is_sure):.1%}")
