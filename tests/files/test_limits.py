"""A limit holds before the memory is spent, and below it cost follows content."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from suresvm import load, read_table
from suresvm.parallel import memory
from suresvm.tables import encoding as table
from suresvm.tables import frames

TRAIN = "-o m.svm --C 10 --gamma scale"


def peak_of_refusal(content, message):
    Path("t").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_table("t")  # once for its imports
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        read_table("t")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def zipped(content, names=("t.csv",)):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


def npy_header(shape):
    header = {"descr": "<f8", "shape": shape, "fortran_order": False}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


PACKINGS = {
    "gzip": gzip.compress,
    "bzip2": lambda content: bz2.compress(content[: 3 << 18]) * 32,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zip": zipped,
    "xlsx": lambda content: zipped(content, ["[Content_Types].xml", "xl/workbook.xml"]),
    "npz": lambda content: zipped(npy_header((3 << 20, 1)) + content, ["X.npy"]),
    "parquet": lambda content: pd.DataFrame({"a": np.zeros(len(content), "i1")}).to_parquet(
        row_group_size=2**26, compression="gzip"
    ),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_small_file_that_expands_is_refused_unread(monkeypatch, packing):
    monkeypatch.setattr("suresvm.io.source._ANY_EXPANSION_UP_TO", 2**20)
    content = PACKINGS[packing](b"1,2,a\n" * (4 << 20))
    assert peak_of_refusal(content, "expands past the limit") < 8 << 20


@pytest.mark.parametrize("start", [b"", b"1 1:", b"@relation r\n"])
def test_an_endless_line_is_refused(monkeypatch, start):
    monkeypatch.setattr("suresvm.io.text.LONGEST_LINE", 100_000)
    assert peak_of_refusal(start + b"1" * (20 << 20), "limit of 100,000 characters") < 2 << 20


@pytest.mark.parametrize("separator", [b",", b" "])
def test_millions_of_columns_are_refused_unsplit(separator):
    line = (b"10" + separator) * 3_000_000
    assert peak_of_refusal(line, "columns; the limit is 1 to 2,000,000") < 3 * len(line)


@pytest.mark.parametrize("pack", [bytes, lambda content: zipped(content, ["X.npy"])])
def test_an_npy_header_that_overstates_is_refused(pack):
    assert peak_of_refusal(pack(npy_header((10**8, 3)) + bytes(80)), "the 80 that follow") < 2**20


@pytest.mark.parametrize("sizes", [[2**32 - 1, 28, 28], [5, 2**31, 2**31], [10**6, 28, 28]])
def test_an_idx_header_that_lies_is_refused(sizes):
    content = b"\0\0\x08\x03" + np.array(sizes, ">u4").tobytes() + bytes(99)
    assert peak_of_refusal(content, "IDX") < 4 << 20


def test_photographs_are_refused_before_they_are_decoded(cli, monkeypatch, calls_of):
    Image.new("1", (4000, 3000)).save(file := io.BytesIO(), "PNG")
    for k in range(30):
        Path(f"t/{k % 2}").mkdir(parents=True, exist_ok=True)
        Path(f"t/{k % 2}/{k}.png").write_bytes(file.getvalue())
    monkeypatch.setattr(memory, "free_memory", lambda: 2**30)
    decoded = calls_of(Image.Image, "tobytes")
    assert cli(f"train t {TRAIN}", check=False).fails_with("limit for features is 2,000,000")
    assert len(decoded) == 0
    result = cli(f"train t {TRAIN} --features concavity-contour", check=False)
    assert result.fails_with("needs 1.3 GB, and the limit is the free memory")
    assert len(decoded) == 1


def test_rows_that_outgrow_the_memory_are_refused(cli, iris, monkeypatch):
    monkeypatch.setattr(memory, "SURELY_FREE", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 1000)
    assert cli(f"train iris.csv {TRAIN}", check=False).fails_with("limit is the free memory")


def test_a_large_sparse_index_makes_no_columns(cli, calls_of):
    Path("t").write_text("".join(f"{k % 2} {k % 2 + 1}:1 1999999:1\n" for k in range(40)))
    made = calls_of(table, "Column")
    cli(f"train t {TRAIN} --test t")
    assert cli("predict m.svm t").frame().prediction.tolist() == [0, 1] * 20
    assert "columns 1-1999999" in cli("inspect m.svm").out
    assert (load("m.svm").n_features_in_, made) == (1_999_999, [])


def test_names_in_another_case_are_each_folded_a_few_times(cli, calls_of):
    frame = pd.DataFrame(np.eye(500)[:6]).add_prefix("c").assign(y=list("ab") * 3)
    frame.to_csv("t", index=False)
    frame.rename(columns=str.upper).to_csv("upper", index=False)
    cli(f"train t {TRAIN}")
    folded = calls_of(frames, "fold")
    assert cli("predict m.svm upper").out == cli("predict m.svm t").out
    assert 500 < len(folded) < 5 * 500
