"""Outputs never cost the user a file."""

import os
import shlex
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reference import idx_bytes

from suresvm import load
from suresvm.runtime.files import replacing

FIT = "--C 1 --gamma 1"


def shell(line):
    command = f"{shlex.quote(sys.executable)} -m suresvm {line}"
    return subprocess.run(command, shell=True, capture_output=True, text=True, timeout=200)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def files(cli, iris):
    cli(f"train iris.csv -o m.svm {FIT}")
    Path("link").symlink_to("iris.csv")
    Path("hard_link").hardlink_to("iris.csv")
    Path("s.txt").write_text("1 1:1\n2 1:2\n")
    Path("x-images-idx3-ubyte").write_bytes(idx_bytes(np.arange(16, dtype="u1").reshape(4, 2, 2)))
    Path("x-labels-idx1-ubyte").write_bytes(idx_bytes(np.array([0, 0, 1, 1], "u1")))
    for k in range(4):
        Path(f"pictures/{k % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), k).save(f"pictures/{k % 2}/{k}.png")
    return contents()


@pytest.mark.parametrize(
    "line",
    [
        f"train iris.csv -o link {FIT}",
        f"train link -o hard_link {FIT}",
        f"train s.txt --test s.txt -o ./pictures/../s.txt {FIT}",
        f"train x-images-idx3-ubyte -o x-labels-idx1-ubyte {FIT}",
        f"train pictures -o pictures/0/0.png {FIT}",
        "predict m.svm pictures -o pictures/1/1.png",
        "predict m.svm iris.csv -o m.svm",
        "evaluate m.svm iris.csv --report link",
        "threshold m.svm iris.csv -o hard_link --max-error 0.1",
        f"compare iris.csv --report iris.csv {FIT}",
        "svm-scale -s s.txt s.txt",
        "svm-train s.txt s.txt",
    ],
)
def test_an_input_is_never_replaced(cli, files, line):
    assert cli(line, check=False).fails_with("also an input")
    assert contents() == files


@pytest.mark.parametrize(
    "line",
    [
        f"train - -o iris.csv {FIT} < link",
        "predict m.svm /dev/stdin -o iris.csv < iris.csv",
        "predict m.svm iris.csv >> iris.csv",
        "predict m.svm iris.csv -o /dev/stdout >> hard_link",
        "svm-scale -s s.txt - < s.txt",
    ],
)
def test_nor_is_one_that_the_shell_redirects(files, line):
    assert "also an input" in shell(line).stderr
    assert contents() == files


def test_threshold_may_rewrite_its_model(cli, files):
    cli("threshold m.svm iris.csv -o m.svm --threshold 0.9")
    assert load("m.svm").threshold_ == 0.9


@pytest.mark.parametrize("output", ["/dev/stdout >> log", "/dev/fd/3 3>> log", "out >> log"])
def test_a_descriptor_that_appends_keeps_its_file(cli, files, output):
    Path("log").write_text("precious\n")
    Path("out").symlink_to("/dev/stdout")
    assert shell(f"predict m.svm iris.csv -o {output}").returncode == 0
    assert Path("log").read_text() == "precious\n" + cli("predict m.svm iris.csv").out


def test_a_model_can_be_written_to_a_descriptor_that_appends(files, iris):
    assert shell(f"train iris.csv {FIT} -o /dev/fd/3 3>> new.svm").returncode == 0
    assert (load("new.svm").predict_proba(iris) == load("m.svm").predict_proba(iris)).all()


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o200, 0o666])
def test_a_draft_is_no_more_readable_than_the_file_that_it_replaces(tmp_path, mode):
    (tmp_path / "old").touch()
    (tmp_path / "old").chmod(mode)
    with replacing(tmp_path / "old") as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode & 0o600
    assert stat.S_IMODE((tmp_path / "old").stat().st_mode) == mode


WRITER = """
import time
from suresvm.runtime.files import replacing
with replacing("old", text=True) as file:
    print("half", file=file, flush=True)
    print("writing", flush=True)
    for _ in range(600):  # a signal that comes just before a sleep is handled only after it
        time.sleep(0.1)
"""


def test_sigterm_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "old").write_text("whole")
    command = [sys.executable, "-c", WRITER]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 2
        writer.terminate()
    assert writer.returncode == -signal.SIGTERM
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
