import gc
import io
import os
from dataclasses import dataclass

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_digits, load_iris

from suresvm.cli.main import run

# MLflow reads these when it is imported, and its server inherits them.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")
# For pytest's workers and their children: idle threads that spin would take the others' cores.
os.environ.update(OPENBLAS_THREAD_TIMEOUT="4", OMP_WAIT_POLICY="passive")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that the test modules import


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    may_skip = hasattr(report, "wasxfail") or item.get_closest_marker("gpu")
    return report if may_skip else _failed_if_skipped(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    if report.skipped and os.environ.get("SURESVM_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """So that a file written by a relative name stays out of the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data(pytestconfig):
    folder = pytestconfig.invocation_params.dir / os.environ.get("SURESVM_DATA", "no data")
    if not folder.is_dir():
        pytest.skip("needs the data folder: set SURESVM_DATA (see docs/develop/data.md)")
    return folder


@pytest.fixture(scope="session")
def digits():
    """Enough training rows for the solver to work in float32; then the test rows."""
    X, y = load_digits(return_X_y=True)
    return X[:1200] / 16, y[:1200], X[1200:] / 16, y[1200:]


@pytest.fixture(scope="module")
def costly_models():
    """So that a cascade pays even around a model that is quick to test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("suresvm.cascade.fit._KERNEL_VALUE", 10_000)
        yield


@dataclass
class Call:
    arguments: tuple
    result: object


@pytest.fixture
def calls_of(monkeypatch):
    """Lists the calls of a module's function or a class's method, to show that a shortcut ran."""

    def watch(owner, name):
        calls, function = [], getattr(owner, name)

        def watched(*arguments):
            result = function(*arguments)
            calls.append(Call(arguments, result))
            return result

        monkeypatch.setattr(owner, name, watched)
        return calls

    return watch


@dataclass
class Result:
    status: int
    out: str
    err: str

    def frame(self, **options):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False, **options)

    def fails_with(self, text):
        errors = [line for line in self.err.splitlines() if line.lower().startswith("error")]
        assert self.status != 0
        assert len(errors) == 1, self.err
        assert text in errors[0]
        return True


@pytest.fixture
def cli(capsys):
    """Run a command in this process. It must succeed unless `check=False`."""

    def call(command, *more, check=True):
        capsys.readouterr()
        result = Result(run([*command.split(), *map(str, more)]), *capsys.readouterr())
        assert not check or result.status == 0, result.err
        return result

    return call


@pytest.fixture
def iris(tmp_path):
    """A frame, which is also in iris.csv."""
    bunch = load_iris()
    frame = pd.DataFrame(bunch.data, columns=["sepal length", "sepal width", "length", "width"])
    frame["species"] = bunch.target_names[bunch.target]
    frame.to_csv(tmp_path / "iris.csv", index=False)
    return frame
