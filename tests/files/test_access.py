"""A file that holds rows of data is no more readable than the data."""

import os
import stat
from pathlib import Path

import pytest
from PIL import Image

import suresvm
from suresvm import SVC, libsvm
from suresvm.runtime.access import PRIVATE, access_like
from suresvm.runtime.files import replacing

FIT = "--C 1 --gamma 1"


@pytest.fixture(autouse=True)
def usual_umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


def mode(name):
    return stat.S_IMODE(Path(name).stat().st_mode)


def made(name, permissions, group=-1):
    Path(name).touch()
    Path(name).chmod(permissions)
    os.chown(name, -1, group)
    return Path(name)


@pytest.mark.parametrize(
    ("data", "old", "expected"),
    [
        *((0o600, None, 0o600), (0o640, None, 0o640), (0o644, None, 0o644), (0o444, None, 0o644)),
        *((0o600, 0o666, 0o600), (0o640, 0o644, 0o640), (0o644, 0o600, 0o600)),
        (0o604, None, 0o600),
    ],
)
def test_a_model_follows_its_data(cli, iris, data, old, expected):
    made("iris.csv", data)
    if old:
        made("m.svm", old)
    cli(f"train iris.csv -o m.svm {FIT} --test 0.2")
    assert mode("m.svm") == expected


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("threshold m.svm iris.csv -o out --threshold 0.9", "m.svm"),
        ("threshold m.svm iris.csv -o out --threshold 0.9", "iris.csv"),
        ("export m.svm -o out", "m.svm"),
        ("svm-train s.txt out", "s.txt"),
        ("audit iris.csv -o out --max-time 0.1", "iris.csv"),
        ("evaluate m.svm iris.csv --report out", "iris.csv"),
        ("predict m.svm iris.csv --all-columns -o out", "iris.csv"),
        (f"compare iris.csv --report out {FIT}", "iris.csv"),
    ],
)
def test_so_do_the_other_outputs(cli, iris, line, source):
    if line.startswith("export"):
        pytest.importorskip("onnx")
    cli(f"train iris.csv -o m.svm {FIT}")
    Path("s.txt").write_text("1 1:1\n2 1:2\n")
    made(source, 0o640), made("out", 0o644)
    cli(line)
    assert mode("out") == 0o640


@pytest.mark.parametrize("closed", ["pictures", "pictures/1", "pictures/1/3.png", None])
def test_any_closed_part_of_a_folder_counts(cli, closed):
    for k in range(4):
        Path(f"pictures/{k % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), k).save(f"pictures/{k % 2}/{k}.png")
    if closed:
        Path(closed).chmod(0o700)
    cli(f"train pictures -o m.svm {FIT}")
    assert mode("m.svm") == (0o600 if closed else 0o644)


def test_a_link_and_a_pipe_open_nothing():
    Path("closed").mkdir(0o700)
    Path("link").symlink_to(made("closed/data", 0o644))
    assert not access_like([Path("link")], Path("out")).is_public
    assert access_like([Path("link")], Path("closed/out")).is_public
    assert access_like([Path("-")], Path("out")) == PRIVATE


def test_another_group_gets_nothing():
    others = [12345] if os.getuid() == 0 else sorted(set(os.getgroups()) - {os.getgid()})
    if not others:
        pytest.xfail("needs a second group")
    data, old = made("data", 0o640, others[0]), made("old", 0o644)
    for output in (old, Path("new")):
        with replacing(output, access=access_like([data], output)) as file:
            assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert mode("old") == 0o600
    assert (mode("new"), Path("new").stat().st_gid) == (0o640, others[0])


@pytest.mark.parametrize("name", ["save", "export", "write_model"])
def test_python_writes_for_the_owner_alone(name):
    if name == "export":
        pytest.importorskip("onnx")
    svc = SVC(probability=False).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    for path in (made("old", 0o644), "new"):
        getattr(libsvm if name == "write_model" else suresvm, name)(svc, path)
        assert mode(path) == 0o600


def test_export_says_what_the_file_holds(cli, iris):
    pytest.importorskip("onnx")
    iris.assign(site=["north", "south"] * 75).to_csv("t.csv", index=False)
    cli(f"train t.csv -o m.svm --target species {FIT}")
    n_vectors = len(suresvm.load("m.svm").estimator_[-1].support_vectors_)
    told = cli("export m.svm -o m.onnx").err
    assert f"{n_vectors} training rows as support vectors, and 2 category names" in told
