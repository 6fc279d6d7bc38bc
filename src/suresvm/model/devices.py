"""Where a model computes its margins. Decoding and the reject rule are always the CPU's."""

import warnings
from collections.abc import Collection
from dataclasses import replace

from suresvm.kernels.cuda import obstacle
from suresvm.model.members import KernelMember
from suresvm.model.predictor import Model
from suresvm.parallel import cuda
from suresvm.runtime.arguments import check_choice


def check_device(device: str, known: Collection[str] = ("cpu", "cuda")) -> None:
    """Raise unless it is there."""
    check_choice("device", device, known)
    if device == "cuda":
        cuda.check_usable()


def on_device(model: Model, device: str) -> Model:
    """A model that was trained on a GPU must answer without one, so then this only warns."""
    if device != "cuda":
        return model
    if cause := _why_not_on_gpu(model):
        warnings.warn(f"The CPU predicts, since {cause}.", stacklevel=2)
        return model
    members = [
        replace(own, machines=replace(own.machines, device=device))
        if isinstance(own, KernelMember)
        else own
        for own in model.members
    ]
    other = model.for_known_entities and on_device(model.for_known_entities, device)
    return replace(model, members=tuple(members), for_known_entities=other)


def _why_not_on_gpu(model: Model) -> str | None:
    if not (cuda.is_interpreted() or cuda.has_driver()):
        return cuda.NO_GPU
    try:
        cuda.check_usable()
    except ImportError:
        return "the extra suresvm[cuda] is not installed"
    except ValueError:
        return "no GPU can be used in this process"
    blocks = [block for member in model.kernel_members for block in member.machines.blocks]
    return next(filter(None, (obstacle(block.kernel, block.vectors) for block in blocks)), None)
