import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import suresvm
from suresvm import SVC
from suresvm.cli.precompiling import compiling_in_parallel
from suresvm.numerics import jit

LOOP = """
from suresvm.constant import VALUE
from suresvm.numerics.jit import jit

@jit
def value():
    return VALUE
"""
CALL = "from suresvm.loop import value; print(value(), sum(value.stats.cache_hits.values()))"


@pytest.fixture
def value_and_cache_hits(tmp_path):
    package = tmp_path / "suresvm"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(suresvm.__file__).parent, package, ignore=ignored)
    (package / "loop.py").write_text(LOOP)

    def call(constant, before=""):
        (package / "constant.py").write_text(f"VALUE = {constant}\n")
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", before + CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return call


def test_a_constant_changed_in_another_file_is_compiled_in(value_and_cache_hits):
    assert value_and_cache_hits(1) == ["1", "0"]
    assert value_and_cache_hits(1) == ["1", "1"]
    assert value_and_cache_hits(2) == ["2", "0"]


def test_a_damaged_cache_is_a_miss_and_is_mended(value_and_cache_hits, tmp_path):
    def one_bit_of_the_code(content):
        at = content.index(b"\x7fELF") + 70 if b"\x7fELF" in content else len(content) // 2
        return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]

    damages = [("nbi", lambda _: b""), ("nbi", lambda content: content[:-9] + bytes(9))]
    damages += [("nbc", lambda content: content[:99]), ("nbc", one_bit_of_the_code)]
    value_and_cache_hits(1)
    for suffix, damage in damages:
        (path,) = (tmp_path / "cache").rglob(f"*.{suffix}")
        path.write_bytes(damage(path.read_bytes()))
        assert value_and_cache_hits(1) == ["1", "0"]
    assert value_and_cache_hits(1) == ["1", "1"]


def test_a_failed_write_to_the_cache_is_a_miss(value_and_cache_hits):
    full_disk = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (1000, 1000)); "
    assert value_and_cache_hits(1, before=full_disk) == ["1", "0"]
    assert value_and_cache_hits(1) == ["1", "0"]


def test_a_fit_runs_with_compilation_turned_off():
    fit = "import suresvm; print(suresvm.SVC().fit([[k] for k in range(12)], [0] * 6 + [1] * 6)"
    command = [sys.executable, "-c", f"{fit}.predict([[0], [11]]))"]
    told = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True)
    assert told == "[0 1]\n"


_PRECOMPILING = """
import numpy as np
from suresvm import SVC
from suresvm.decoders.linear_systems import solve_columns
from suresvm.ensemble.precompile import precompile
from suresvm.numerics import loops, vector_math
from suresvm.solver.cpu import small_spans, smo

late = small_spans._estimate, vector_math.logistic_terms, solve_columns, loops.add_differences
precompile()
print(len(smo.optimise_working_sets.signatures))
before = [set(own.signatures) for own in late]
for n_rows in (100, 1100):
    X = np.random.default_rng(1).random((n_rows, 4))
    for kernel in ("rbf", "laplacian"):
        SVC(kernel=kernel, cv="span").fit(X, X.argmax(axis=1))
print(before == [set(own.signatures) for own in late])
"""


def test_the_second_process_compiles_what_a_fit_needs_after_the_solver():
    told = subprocess.check_output([sys.executable, "-c", _PRECOMPILING], text=True)
    assert told.split() == ["0", "True"]


@pytest.mark.parametrize(("is_cached", "n_jobs"), [(False, 2), (False, 1), (True, 2)])
def test_it_starts_only_where_it_helps_and_ends_with_the_work(monkeypatch, is_cached, n_jobs):
    SVC().fit([[k] for k in range(12)], [0] * 6 + [1] * 6)
    if not is_cached:
        monkeypatch.setattr(jit._CheckedFiles, "_load_index", lambda _: {})
    earlier = set(psutil.Process().children())
    with compiling_in_parallel(n_jobs):
        started = set(psutil.Process().children()) - earlier
    assert len(started) == (not is_cached and n_jobs > 1)
    assert not any(own.is_running() for own in started)


def test_it_ends_when_its_parent_is_gone(tmp_path):
    command = [sys.executable, "-m", "suresvm.ensemble.precompile"]
    subprocess.run(
        command, input=b"", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True
    )
    assert not list(tmp_path.rglob("*_estimate*"))
