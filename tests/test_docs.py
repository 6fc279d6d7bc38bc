import doctest
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("agg")
ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "suresvm"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples_in(page)), {})
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_an_exported_model_runs_in_a_process_without_suresvm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = [example for page in PAGES for example in examples_in(page)]
    (exporting,) = [one for one in examples if 'export(gate, "orders.onnx")' in one]
    (running,) = [one for one in examples if "needs only NumPy and onnxruntime" in one]
    exec(exporting, {})
    script = f"{running}\nimport sys\nprint(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    imported = {name.partition(".")[0] for name in result.stdout.split()}
    assert "onnxruntime" in imported
    assert not imported & {"suresvm", "sklearn", "numba"}


@pytest.mark.parametrize(
    "name",
    ["review", *(f"estimators.{own}" for own in ("svc", "reject", "tuned", "auto", "cascade"))],
)
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(import_module(f"suresvm.{name}"))
    assert (failed, attempted > 0) == (0, True)


def test_the_architectures_layers_are_those_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    enforced = [layer.split(" | ") for layer in contracts["contracts"][0]["layers"]]
    page = (ROOT / "docs" / "architecture.md").read_text()
    rows = page.partition("## Layers")[2].partition("## One")[0].splitlines()
    first_cells = [row.split(" | ")[0] for row in rows if row.startswith("| `")]
    assert [re.findall(r"\w+", cell) for cell in first_cells] == enforced
    files = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert files
    assert [f for f in files if not ((ROOT / f).exists() or (SOURCE / f).exists())] == []
