"""Plain settings and labelled rows, checked and put in the terms that training works in."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from suresvm import kernels, solver
from suresvm.decoders import Decoder, match
from suresvm.kernels.base import Kernel
from suresvm.kernels.cuda import obstacle
from suresvm.kernels.function import Function, FunctionKernel
from suresvm.model.devices import check_device
from suresvm.parallel.memory import SURELY_FREE, Budget, free_memory
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_choice, check_integer, check_number
from suresvm.runtime.arrays import Integers, Matrix
from suresvm.solver.interface import Settings
from suresvm.solver.tolerances import Stopping
from suresvm.training.data import TrainingSet
from suresvm.training.held_out import AutoFolds, Scheme, calibration_scheme, check_cv
from suresvm.training.targets import Targets

SCALE_ADVICE = "Scale the features (to [0, 1], say), or lower C."

# The whole kernel matrix of so few rows takes at most 32 MB. They get a budget that is more than
# they can use, because asking the system for its free memory slows a small fit.
_FEW_ROWS, _MEGABYTES_FOR_FEW_ROWS = 2000, 256
# The solver's state and the temporary arrays around it, for each sample of each machine.
_BYTES_A_MEMBERSHIP = 70


@dataclass(frozen=True, eq=False)
class Options:
    """The arguments of `SVC` that training reads, as the user gave them."""

    C: float
    kernel: str | Function
    degree: int
    gamma: Any
    coef0: float
    probability: bool
    tol: float
    cache_size: float | None
    max_iter: int
    break_ties: bool
    code: str | ArrayLike
    decoder: str | Decoder
    cv: Any
    bias: str
    n_jobs: int | None
    max_time: float | None
    device: str


@dataclass(frozen=True, eq=False)
class Problem:
    options: Options
    targets: Targets
    data: TrainingSet
    kernels: list[Kernel]
    """One for all machines, or one for each."""
    C: float
    code: Integers
    decoder: Decoder | None
    """None if the machines only vote."""
    scheme: Scheme
    settings: Settings
    seed: int | None

    @classmethod
    def of(
        cls, options: Options, rows: Matrix, targets: Targets, seed: int | None, workers: Workers
    ) -> Self:
        """`rows` are finite floats: an array, or a canonical CSR matrix."""
        check_choice("probability", options.probability, (False, True))
        check_choice("break_ties", options.break_ties, (False, True))
        settings = _settings(options, rows.shape[0])
        is_hard_margin = isinstance(options.C, float | np.floating) and np.isposinf(options.C)
        C = math.inf if is_hard_margin else check_number("C", options.C)
        if not isinstance(options.cv, AutoFolds):
            check_cv(options.cv, ("auto", "span", "train"))
        code, decoder = match(options.code, options.decoder, len(targets.classes), seed or 0)
        data = targets.training_set(rows, workers)
        _check_fits_in_memory(data, code)
        scheme = calibration_scheme(options.cv, rows, targets, data, seed)
        own_kernels = _kernels(options, data, code.shape[1])
        if settings.device == "cuda" and (cause := obstacle(own_kernels[0], rows)):
            warnings.warn(f"The CPU trains, since {cause}.", stacklevel=2)
            settings = replace(settings, device="cpu")
        return cls(
            options=options,
            targets=targets,
            data=data,
            scheme=scheme,
            kernels=own_kernels,
            C=C,
            code=code,
            decoder=decoder if options.probability else None,
            settings=settings,
            seed=seed,
        )


def _settings(options: Options, n_rows: int) -> Settings:
    check_choice("bias", options.bias, ("free", "kernel"))
    check_device(options.device, solver.DEVICES)
    max_iter = check_integer("max_iter", options.max_iter, -1)
    deadline = time.monotonic() + seconds_allowed(options.max_time)
    megabytes: float | None = _MEGABYTES_FOR_FEW_ROWS if n_rows <= _FEW_ROWS else None
    if options.cache_size is not None:
        megabytes = check_number("cache_size", options.cache_size)
    tol = check_number("tol", options.tol)
    stopping = Stopping(tol, None if max_iter < 0 else max_iter, deadline)
    return Settings(
        budget=Budget.of(megabytes),
        bias_in_kernel=options.bias == "kernel",
        stopping=stopping,
        device=options.device,
        cache_size=megabytes,
        n_jobs=options.n_jobs,
    )


def seconds_allowed(max_time: float | None) -> float:
    return math.inf if max_time is None else check_number("max_time", max_time)


def _kernels(options: Options, data: TrainingSet, n_machines: int) -> list[Kernel]:
    if callable(options.kernel):
        return [FunctionKernel(function=options.kernel)]
    check_choice("kernel", options.kernel, kernels.BY_NAME)
    degree = check_integer("degree", options.degree, 0)
    coef0 = check_number("coef0", options.coef0, -math.inf)
    kernel = kernels.BY_NAME[options.kernel](degree=degree, coef0=coef0)
    kernel.check_training_rows(data.matrix)
    gammas = [options.gamma]
    if np.ndim(options.gamma):
        gammas = options.gamma
        if np.shape(gammas) != (n_machines,):
            raise ValueError(
                f"gamma must be one value, or one for each of the {n_machines} machines."
            )
    return [replace(kernel, gamma=resolve_gamma(gamma, data, kernel)) for gamma in gammas]


def resolve_gamma(gamma: float | str, data: TrainingSet, kernel: Kernel) -> float:
    if not isinstance(gamma, str):
        return check_number("gamma", gamma, closed=True)
    check_choice("gamma, if not a number,", gamma, ("scale", "auto"))
    n_features = data.matrix.shape[1]
    if gamma == "auto" or not kernel.has_gamma:
        return 1 / n_features
    scale = kernel.own_scale(data.matrix, data.rows)
    if scale is None:
        scale = n_features * data.variance()
    if not math.isfinite(scale):
        raise ValueError(f"The features are too large to square. {SCALE_ADVICE}")
    return 1 / scale if scale > 1e-300 else 1.0


def _check_fits_in_memory(data: TrainingSet, code: Integers) -> None:
    """The solver's state and the held-out margins grow with the code, outside the budget."""
    memberships = int(np.diff(data.class_starts) @ np.count_nonzero(code, axis=1))
    needed = _BYTES_A_MEMBERSHIP * memberships + 4 * len(data) * code.shape[1]
    if needed > SURELY_FREE and needed > (free := free_memory()):
        raise ValueError(
            f"This code is too large to train: its {code.shape[1]:,} machines need "
            f"{needed / 2**30:.1f} GB for {len(data):,} rows, and {free / 2**30:.1f} GB are free. "
            "Use a shorter code: ova, dense or sparse."
        )
