"""The built-in kernels on a GPU. Only the modules within import PyTorch and Triton."""

from suresvm.kernels.base import Kernel
from suresvm.kernels.distance import ExponentialKernel, LaplacianKernel
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.kernels.products import LinearKernel, PolynomialKernel, SigmoidKernel
from suresvm.runtime.arrays import Matrix, is_sparse

# By exact class, since a subclass may compute something else.
FORMULAS: dict[type[Kernel], str] = {
    GaussianKernel: "gaussian",
    LaplacianKernel: "laplacian",
    ExponentialKernel: "exponential",
    LinearKernel: "polynomial",
    PolynomialKernel: "polynomial",
    SigmoidKernel: "sigmoid",
}


def obstacle(kernel: Kernel, rows: Matrix) -> str | None:
    """Why the GPU cannot take these rows under this kernel, for users."""
    if type(kernel) not in FORMULAS:
        return "the GPU computes only the built-in kernels of features"
    if is_sparse(rows):
        return "the GPU takes only dense rows"
    return None
