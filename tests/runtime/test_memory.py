import subprocess
import sys

import pytest

FIT = """
import pathlib, numpy as np, suresvm
def megabytes(field):
    status = pathlib.Path("/proc/self/status").read_text()
    return int(status.split(field)[1].split()[0]) / 1024
random = np.random.default_rng(0)
y = np.arange(14000) % 3
X = random.normal(size=(len(y), 20)) + 1.5 * np.eye(20)[y]
for rows in (100, 1100):
    suresvm.SVC().fit(X[:rows], y[:rows])
for cache_size in (100, 2000):
    pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS:")
    svc = suresvm.SVC(cache_size=cache_size, code="{code}", cv="span", n_jobs=2).fit(X, y)
    print(megabytes("VmHWM:") - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("code", "memberships"), [("ovo", 2), ("ova", 3)])
def test_peak_memory_is_the_budget_and_the_stated_overhead(code, memberships):
    output = subprocess.check_output([sys.executable, "-c", FIT.format(code=code)], text=True)
    limited, unlimited = map(float, output.split())
    by_row = 2 * 8 * 20 + 70 * memberships + 8 * 3
    overhead = 14000 * by_row / 2**20 + 2 * 32  # as in docs/performance.md
    assert limited < 100 + overhead < unlimited
