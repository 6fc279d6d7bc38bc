"""These tests run on a GPU if there is one, and otherwise in Triton's interpreter."""

from importlib import import_module
from types import SimpleNamespace

import pytest

_MODULES = {
    "kernels": ("points", "tiles", "margins"),
    "solver": ("rounds", "smo", "solver", "span"),
}


@pytest.fixture(autouse=True)
def back_end(request, monkeypatch):
    """Its modules, by name. They cannot be imported before it is known where they will run."""
    torch = pytest.importorskip("torch", reason="needs the extra suresvm[cuda]")
    if not torch.cuda.is_available():
        if request.node.get_closest_marker("gpu"):
            pytest.skip("needs a GPU")
        monkeypatch.setenv("TRITON_INTERPRET", "1")
    pytest.importorskip("triton", reason="needs the extra suresvm[cuda]")
    modules = {
        name: import_module(f"suresvm.{layer}.cuda.{name}")
        for layer, names in _MODULES.items()
        for name in names
    }
    # The interpreter's tensors are the CPU's, so it would forgive two slips that a GPU does not:
    # a tensor that is made on the default device, and one that is handed to NumPy.
    monkeypatch.setattr(torch.Tensor, "__array__", None)
    with torch.device("meta"):
        yield SimpleNamespace(torch=torch, **modules)
