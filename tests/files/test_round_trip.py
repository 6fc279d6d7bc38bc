"""Random tables, written in each format by other code, are read back whole."""

import gzip
import math
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reference import idx_bytes
from sklearn.datasets import dump_svmlight_file

from suresvm import read_table

# Each begins with a letter that no number or missing mark begins with.
WORDS = st.text("abé日 ,;|\t'\"%{}\\?.-07", max_size=6).map(
    lambda rest: unicodedata.normalize("NFC", f"w{rest}").strip()
)
NUMBERS = [
    st.integers(-(10**12), 10**12),
    st.integers(0, 99_999).map(lambda thousandths: thousandths / 1000),
    st.floats(-1e30, 1e30).map(lambda number: float(f"{number:.9g}") + 0),
    st.sampled_from([0, 0.5, math.nan]),
]


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 12))
    kinds = [NUMBERS[0], *draw(st.lists(st.sampled_from([*NUMBERS, WORDS]), max_size=4)), WORDS]
    columns = [draw(st.lists(kind, min_size=n_rows, max_size=n_rows)) for kind in kinds]
    return pd.DataFrame({f"name{k}": cells for k, cells in enumerate(columns)})


def xlsx(table, path):
    book = openpyxl.Workbook()
    for row in [list(table), *table.astype(object).fillna("NA").to_numpy().tolist()]:
        book.active.append(row)
    book.save(path)


def arff(table, path, between=",", is_sparse=False):
    def spelt(cell):
        if isinstance(cell, str):
            return "'" + cell.replace("\\", r"\\").replace("'", r"\'").replace("\t", r"\t") + "'"
        return "?" if math.isnan(cell) else repr(cell)

    lines = ["@relation r"]
    for name, cells in table.items():
        nominal = "{" + between.join(map(spelt, set(cells))) + "}"
        lines.append(f"@attribute {name} {'real' if cells.dtype.kind in 'if' else nominal}")
    lines.append("@data")
    for row in table.astype(object).to_numpy().tolist():
        pairs = [f"{k} {spelt(cell)}" for k, cell in enumerate(row) if cell != 0]
        lines.append("{" + ",".join(pairs) + "}" if is_sparse else between.join(map(spelt, row)))
    path.write_text("\n".join(f"{line} % it's {{1}}" for line in lines), "utf-8")


def text(**options):
    return lambda table, path: table.to_csv(path, index=False, na_rep="NA", **options)


FORMATS = {
    "csv": (text(), {}),
    "tsv": (text(sep="\t", encoding="utf-16"), {}),
    "semicolons": (text(sep=";", decimal=",", compression="xz"), {"decimal": ","}),
    "bars": (text(sep="|", quoting=2, compression="zip"), {}),
    "xlsx": (xlsx, {}),
    "parquet": (pd.DataFrame.to_parquet, {}),
    "arff": (arff, {}),
    "arff with spaces": (lambda table, path: arff(table, path, " "), {}),
    "sparse arff": (lambda table, path: arff(table, path, is_sparse=True), {}),
}


@pytest.mark.parametrize("name", FORMATS)
@given(table=tables())
def test_a_table_comes_back_whole(tmp_path, name, table):
    write, options = FORMATS[name]
    write(table, tmp_path / "t")
    found = read_table(tmp_path / "t", **options)
    assert (list(found), len(found)) == (list(table), len(table))
    for column, cells in table.items():
        if cells.notna().any():  # or else nothing says that it is of numbers
            np.testing.assert_equal(found[column].tolist(), cells.tolist())


def idx(X, y, folder):
    (folder / "a-images-idx3-ubyte").write_bytes(gzip.compress(idx_bytes(X)))
    (folder / "a-labels-idx1-ubyte").write_bytes(idx_bytes(y))
    return "a-images-idx3-ubyte"


def npz(X, y, folder):
    np.savez_compressed(folder / "t.npz", X=X, y=y)
    return "t.npz"


def npy(X, y, folder):
    np.save(folder / "t.npy", np.asfortranarray(np.c_[X.reshape(len(X), -1), y]))
    return "t.npy"


def sparse_text(X, y, folder):
    dump_svmlight_file(
        X.reshape(len(X), -1).astype(float), y.astype(int), str(folder / "t"), zero_based=False
    )
    return "t"


def pictures(X, y, folder):
    for k, (image, label) in enumerate(zip(X, y, strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"{label}/{k}.{'tif' if k % 2 else 'png'}")
    return "."


@pytest.mark.parametrize("write", [idx, npz, npy, sparse_text, pictures])
@given(seed=st.integers(0, 2**32 - 1))
def test_an_array_and_its_labels_come_back_whole(tmp_path_factory, write, seed):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("array")
    shape = random.integers(1, 7, 3)
    X = (random.integers(0, 256, shape) * (random.random(shape) < 0.5)).astype("u1")
    X[-1, -1, -1] = 1  # sparse text does not state its width
    y = np.sort(random.integers(0, 4, len(X))).astype("u1")
    found = read_table(folder / write(X, y, folder))
    np.testing.assert_array_equal(found.to_numpy(float), np.c_[X.reshape(len(X), -1), y])
