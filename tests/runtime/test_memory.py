import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from reference import blobs

from suresvm import SVC, load, save
from suresvm.modelfile import archive, consistency
from suresvm.parallel import memory
from suresvm.parallel.memory import free_memory

FIT = """
import pathlib, numpy as np, suresvm
def megabytes(field):
    status = pathlib.Path("/proc/self/status").read_text()
    return int(status.split(field)[1].split()[0]) / 1024
random = np.random.default_rng(0)
y = np.arange(14000) % 3
X = random.normal(size=(len(y), 20)) + 1.5 * np.eye(20)[y]
X = np.tile(X, {copies})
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
@pytest.mark.parametrize("copies", [1, 4])  # with few features, no rows are stored
@pytest.mark.slow
def test_peak_memory_is_the_budget_and_the_stated_overhead(code, memberships, copies):
    fit = FIT.format(code=code, copies=copies)
    output = subprocess.check_output([sys.executable, "-c", fit], text=True)
    limited, unlimited = map(float, output.split())
    by_row = 2 * 8 * 20 * copies + 70 * memberships + 8 * 3
    overhead = 14000 * by_row / 2**20 + 2 * 32  # as in docs/evidence/performance.md
    assert limited < 100 + overhead
    assert (unlimited > 100 + overhead) == (copies > 1)


CGROUPS = {
    "0::/job/step": ("", "memory.max", "memory.current", "{}", "max"),
    "4:cpu,memory:/job/step": (
        *("memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
        *("total_{}", 2**63),
    ),
}


@pytest.mark.parametrize("limited", ["", "job", "job/step"])
@pytest.mark.parametrize("membership", CGROUPS)
def test_a_limit_on_any_cgroup_above_holds_and_cached_files_are_free(tmp_path, membership, limited):
    top, limit, usage, line, unlimited = CGROUPS[membership]
    (tmp_path / "self").write_text(f"7:pids:/other\n{membership}\n")
    for group, room in (("", 0), ("job", 0), ("job/step", 0), ("other", 1)):
        (folder := tmp_path / top / group).mkdir(exist_ok=True)
        (folder / limit).write_text(f"{5000 if group == limited else room or unlimited}\n")
        (folder / usage).write_text("4900\n")
        counts = {"anon": 1000, "active_file": 3000, "inactive_file": 500}
        (folder / "memory.stat").write_text(
            "".join(f"{line.format(k)} {n}\n" for k, n in counts.items())
        )
    assert free_memory(tmp_path, tmp_path / "self") == 100 + 3500
    (tmp_path / top / limited / limit).write_text(f"{unlimited}\n")
    assert free_memory(tmp_path, tmp_path / "self") > 10**6


UNDER_ULIMIT = """
import resource, numpy as np, psutil, suresvm
from suresvm.parallel.memory import free_memory
y = np.arange(60000) % 2
X = np.random.default_rng(0).normal(size=(len(y), 2)) + 8 * y[:, None]
suresvm.SVC(n_jobs=2).fit(X[:1100], y[:1100])
used = psutil.Process().memory_info().{counted}
resource.setrlimit(resource.RLIMIT_{kind}, (used + 2**30, resource.RLIM_INFINITY))
print(round(free_memory() / 2**30, 1), suresvm.SVC(n_jobs=2).fit(X, y).score(X, y))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("kind", "counted"), [("AS", "vms"), ("DATA", "data")])
def test_a_fit_stays_within_ulimit(kind, counted):
    script = UNDER_ULIMIT.format(kind=kind, counted=counted)
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1.0", b"1.0"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("decoder", ["coupling", "hinge"])
def test_loading_takes_no_more_memory_than_it_counts(tmp_path, monkeypatch, calls_of, decoder):
    X = blobs(300, 150)[0]
    save(SVC(cv="train", decoder=decoder).fit(X, np.arange(300) % 150), tmp_path / "m")
    load(tmp_path / "m")
    # As in a model of many more classes, a block is a small part of the code.
    monkeypatch.setattr("suresvm.codes.matrix._ENTRIES_A_BLOCK", 2**14)
    counted = [calls_of(module, "require_memory") for module in (archive, consistency)]
    tracemalloc.start()
    load(tmp_path / "m")
    taken = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    needed = sum(call.arguments[0] for calls in counted for call in calls)
    assert taken < needed < 2 * taken

    monkeypatch.setattr(memory, "SURELY_FREE", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: counted[0][0].arguments[0] + 1)
    with pytest.raises(MemoryError, match=r"150 classes needs .* free memory"):
        load(tmp_path / "m")
