import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from reference import idx_bytes
from sklearn.datasets import load_digits

from benchmarks.data import load_task
from experiments.milgram import data
from experiments.milgram.__main__ import main as milgram
from experiments.passerini.__main__ import main as passerini
from suresvm.features import ConcavityContour


@pytest.mark.parametrize(
    ("study", "figures", "line"),
    [(milgram, 4, "| softmax | "), (passerini, 5, "| segment, dense | ")],
)
def test_a_quick_run_and_its_resumption(real_data, tmp_path, capsys, study, figures, line):
    arguments = [str(real_data), "--quick", "--out", str(tmp_path)]
    study(arguments)
    first = capsys.readouterr()
    assert line in first.out
    assert len(list(tmp_path.glob("*.png"))) == figures
    study(arguments)
    assert capsys.readouterr() == (first.out, "")  # no step ran again


@pytest.fixture
def made_up(tmp_path):
    """Images, and QMNIST's label columns: digit, series, writer and five more."""
    (tmp_path / "nist").mkdir()
    digits, rows = load_digits(), np.arange(1500)
    labels = np.zeros((1500, 8), np.int32)
    labels[:, :3] = np.column_stack(
        [digits.target[rows], np.repeat([0, 3, 4, 6, 7], 300), rows // 30]
    )
    return digits.images[rows].astype(np.uint8), labels


def test_the_papers_own_split_on_made_up_files(tmp_path, made_up, monkeypatch, capsys):
    for name, array in zip((data.FULL_IMAGES, data.FULL_LABELS), made_up, strict=True):
        (tmp_path / "nist" / name).write_bytes(lzma.compress(idx_bytes(array)))
    monkeypatch.setattr(data, "PAPER_TRAINING_SIZE", 480)
    train, tests = data.load(tmp_path, False, 0, ConcavityContour(ink="light"))
    assert set(train.writers) == set(range(16))
    assert {name: min(d.writers) for name, d in tests.items()} == {"hsf_7": 40, "hsf_4": 20}
    milgram([str(tmp_path), "--quick", "--out", str(tmp_path / "out")])
    assert "hsf_7: 300 digits by 10 writers" in capsys.readouterr().out


def test_writers_come_from_qmnists_label_files_as_downloaded(tmp_path, made_up):
    images, labels = made_up
    for part, other, rows in [("train", "train", slice(200)), ("t10k", "test", slice(200, None))]:
        files = {
            f"{part}-images-idx3-ubyte.gz": images[rows],
            f"{part}-labels-idx1-ubyte.gz": labels[rows, 0].astype(np.uint8),
            f"qmnist-{other}-labels-idx2-int.gz": labels[rows],
        }
        for name, array in files.items():
            (tmp_path / "nist" / name).write_bytes(gzip.compress(idx_bytes(array)))
    train, tests = data.load(tmp_path, False, 0, ConcavityContour(ink="light"))
    assert sorted([*set(train.writers), *set(tests["hsf_0"].writers)]) == list(range(10))


def test_tables_are_read_as_uci_publishes_them(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 4, (90, 5)))
    for name, separator in [("optdigits.tra", ","), ("optdigits.tes", ","), ("segment.dat", " ")]:
        table.to_csv(tmp_path / name, sep=separator, header=False, index=False)
    np.testing.assert_array_equal(load_task(tmp_path, "optdigits").y, table[4] - 1)
    assert load_task(tmp_path, "segment").X.shape == (60, 4)
