import os
import shutil
import subprocess
import sys
from pathlib import Path

import suresvm

LOOP = """
from suresvm.constant import VALUE
from suresvm.runtime.jit import jit

@jit
def value():
    return VALUE
"""
CALL = "from suresvm.loop import value; print(value(), sum(value.stats.cache_hits.values()))"


def test_a_constant_changed_in_another_file_is_compiled_in(tmp_path):
    package = tmp_path / "suresvm"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(suresvm.__file__).parent, package, ignore=ignored)
    (package / "loop.py").write_text(LOOP)

    def value_and_cache_hits(constant):
        (package / "constant.py").write_text(f"VALUE = {constant}\n")
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert value_and_cache_hits(1) == ["1", "0"]
    assert value_and_cache_hits(1) == ["1", "1"]
    assert value_and_cache_hits(2) == ["2", "0"]
