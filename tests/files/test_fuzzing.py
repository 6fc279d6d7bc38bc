"""Damaged files give rows, or an error that names them; never a traceback or a hang.

To fuzz for longer: python tests/files/test_fuzzing.py SECONDS
"""

import faulthandler
import gzip
import io
import itertools
import random
import sys
import tempfile
import time
import warnings
import zipfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from suresvm import read_table
from suresvm.cli.main import run

TABLE = pd.DataFrame({"id": range(6), "a": [1.5, 2, 3] * 2, "b": list("uvu") * 2, "y": [0, 1] * 3})
SPELT = pd.DataFrame(
    {
        "seen": [f"Mon Mar {k + 1} 1{k % 9}:05:00 +0100 2021" for k in range(24)],
        "born": [f"{k + 5}/0{k % 9 + 1}/{k + 70}" for k in range(24)],
        "price": [f"Rs. {k},{k:03}.50" for k in range(1, 25)],
        "band": ["under 18", "18-24", "25k to 1m", "2 million+"] * 6,
        "tags": [f"{'ab'[k % 2]}|x{k} 👍" for k in range(24)],
        "y": [0, 1] * 12,
    }
)
PIECES = [
    *(bytes([byte]) for byte in b",;|\t \n\r\"'%{}?\\:#.-+e0\0\xe9\x8d\xff"),
    *(b"\xef\xbb\xbf", b"\xd9\xa3", b"nan", b"inf", b"none", b"1,234", b"1e999", b"9" * 30),
    *(b"@attribute x real\n", b"@data\n", b"qid:1", b"{0 1}", b"XFD9", b"\xff\xff\xff\x7f"),
]
SHEET = "xl/worksheets/sheet1.xml"


def through(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook():
    book = openpyxl.Workbook()
    for row in [list(TABLE), *TABLE.to_numpy().tolist(), [6, "1,5", "#REF!", 1]]:
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    return through(book.save)


WORKBOOK = zipfile.ZipFile(io.BytesIO(workbook()))
ARFF = b"@relation r\n@attribute id real\n@attribute a real\n@attribute b {u,'v w'}\n"
WIDE = b"".join(b"@attribute w%d {0,1}\n" % k for k in range(101))
SEEDS = {
    "csv": TABLE.to_csv(index=False).encode(),
    "spelt": SPELT.to_csv(index=False).encode(),
    "titled": b"Title\n\n" + TABLE.to_csv(index=False, sep=";", decimal=",", quoting=2).encode(),
    "bare": TABLE.to_csv(index=False, header=False, sep="\t").encode(),
    "utf-16": TABLE.to_csv(sep=" ", index_label=False).encode("utf-16"),
    "arff": ARFF + b"@attribute y {0,1}\n@data\n1,2,u,0 % c\n2 ? 'v w' 1,{2}\n{0 3, 3 1}\n",
    "sparse arff": ARFF + WIDE + b"@data\n{0 1,2 u,103 1}\n{1 ?,7 1},{2}\n{}\n",
    "jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "libsvm": b"1 1:0.5 3:1e2\n-1 qid:3 2:4 # c\n+1 1:1 2:2 3:3\n",
    "idx": b"\0\0\x08\x02\0\0\0\x02\0\0\0\x02abcd",
    "gzip": gzip.compress(TABLE.to_csv().encode(), mtime=0),
    "xlsx": workbook(),
    "sheet": WORKBOOK.read(SHEET),
    "npy": through(lambda file: np.save(file, np.eye(3))),
    "npz": through(lambda file: np.savez(file, X=np.eye(2), y=[0, 1])),
    "parquet": TABLE.rename_axis("row").to_parquet(),
    "tiff": through(lambda file: Image.new("L", (2, 1)).save(file, "TIFF")),
    "strict": b"1 1:0.5 3:1e2\n-1 2:4\n",
    "ranges": b"y\n-1 1\n0 5\nx\n-1 1\n1 0 0.5\n3 0 100\n",
    "model": b"svm_type c_svc\nkernel_type rbf\ngamma 1\nnr_class 2\ntotal_sv 2\nrho 0\n"
    b"label 1 -1\nprobA -1\nprobB 0\nnr_sv 1 1\nSV\n1 1:0.5\n-1 2:4\n",
}
LIBSVM_COMMANDS = {
    "strict": "svm-scale damaged",
    "ranges": "svm-scale -r damaged strict",
    "model": "svm-predict -b 1 strict damaged out",
}


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, other = (chance.randrange(len(content) + 1) for _ in range(2))
        new = chance.choice([b"", chance.choice(PIECES), chance.randbytes(1), content[other:][:20]])
        content[at : at + chance.choice([0, 1, 1, len(new), 4, 40])] = new
    return bytes(content)


def with_sheet(xml):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in WORKBOOK.namelist():
            archive.writestr(name, xml if name == SHEET else WORKBOOK.read(name))
    return file.getvalue()


def command(line):
    with redirect_stdout(io.StringIO()), redirect_stderr(told := io.StringIO()):
        status = run(line.split())
    assert (status != 0) == ("Error: " in told.getvalue() or "ERROR: " in told.getvalue())


def prepare():
    Path("strict").write_bytes(SEEDS["strict"])
    for name in ("csv", "bare", "libsvm", "spelt"):
        Path("clean").write_bytes(SEEDS[name])
        command(f"train clean -o {name}.svm --C 1 --gamma 1 --cv train")


def check_reading(chance, name):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            outcome = len(read_table("damaged")) > 0
        except ValueError as error:
            outcome = "damaged" in str(error)
    assert outcome
    model = name if name == "spelt" else chance.choice(["csv", "bare", "libsvm"])
    lines = [f"predict {model}.svm damaged", f"evaluate {model}.svm damaged"]
    command(chance.choice([*lines, "train damaged -o new.svm --C 1 --gamma 1 --cv train"]))


def fuzz(name, seed):
    chance = random.Random(seed)
    content = damaged(SEEDS[name], chance)
    Path("damaged").write_bytes(with_sheet(content) if name == "sheet" else content)
    if name in LIBSVM_COMMANDS:
        command(LIBSVM_COMMANDS[name])
    else:
        check_reading(chance, name)


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(name):
    prepare()
    for seed in range(60):
        fuzz(name, seed)


if __name__ == "__main__":
    deadline = time.monotonic() + float(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare()
        for seed in itertools.count(first := int(time.time()) * 10**4):
            for name in SEEDS:
                faulthandler.dump_traceback_later(60, exit=True)
                try:
                    fuzz(name, seed)
                except Exception as error:
                    error.add_note(f"fuzz({name!r}, {seed})")
                    raise
            if time.monotonic() > deadline:
                print(f"No fault in {(seed - first + 1) * len(SEEDS):,} files.")
                break
