"""LIBSVM's model files.

Its machines are the pairs of `labels` in their order, positive for the first. A vector of class i
has one coefficient for each other class j: in column j - 1 if i < j, else in column j.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from suresvm import codes, kernels
from suresvm.codes.matrix import check_size, is_all_pairs, locate
from suresvm.codes.regular import pairs
from suresvm.decoders import Sigmoids, WuLinWeng
from suresvm.io.readers.sparse_text import SparseRows, format_pairs, parse_number, wrong_format
from suresvm.io.source import open_source
from suresvm.io.text import lines_of
from suresvm.kernels.base import Kernel
from suresvm.kernels.coefficients import Coefficients
from suresvm.model.machines import KernelBlock, Machines, SupportRows
from suresvm.model.members import KernelMember
from suresvm.model.predictor import Model
from suresvm.runtime.access import Access
from suresvm.runtime.arrays import Floats, Integers, Matrix, dense_if_full
from suresvm.runtime.files import replacing

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
"""In the order of svm-train's -t."""
_SPELLING = {name: name for name in KERNELS} | {"poly": "polynomial"}
_KERNEL_KEYS = ("degree", "gamma", "coef0")
_MODEL_KEYS = ("nr_class", "total_sv", "rho", "label", "probA", "probB", "nr_sv")


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    kernel: Kernel
    labels: Integers
    counts: Integers
    coefficients: Floats
    vectors: Matrix
    """Sparse; column k holds index k. For a precomputed kernel, index 0 is the row's number."""
    rho: Floats
    sigmoids: Sigmoids | None = None

    @classmethod
    def of(cls, model: Model, first_index: int) -> Self:
        """`first_index` is the index of the model's first feature."""
        code = codes.ovo(len(model.classes))
        found = locate(code, model.machines.code)
        if found is None or not is_all_pairs(model.machines.code):
            raise ValueError("LIBSVM's format holds only the code 'ovo'.")
        machines, decoder = model.machines.select(*found), model.decoder
        if len(model.members) > 1 or len(machines.blocks) > 1:
            raise ValueError("LIBSVM's format holds only one kernel, with one gamma.")
        (block,) = machines.blocks
        if (kernel := block.kernel).name not in KERNELS:
            raise ValueError(f"LIBSVM's format cannot hold a {kernel.name} kernel.")

        vector, slot = np.nonzero(block.coefficients.values)
        values = block.coefficients.values[vector, slot]
        pair = np.array(pairs(len(code)))[:, block.coefficients.machine_of_value[vector, slot]]
        own, other = np.where(values > 0, pair, pair[::-1])
        coefficients = np.zeros((len(block.samples), len(code) - 1))
        coefficients[vector, other - (other > own)] = values
        classes = own[np.unique(vector, return_index=True)[1]]
        order = np.argsort(classes, kind="stable")
        if not kernel.takes_features:
            vectors = csr_array(block.vectors[order, None] + 1.0)
        else:
            plain = csr_array(block.vectors[order], dtype=np.float64)
            shape = (plain.shape[0], plain.shape[1] + first_index)
            vectors = csr_array((plain.data, plain.indices + first_index, plain.indptr), shape)
        sigmoids = _selected(decoder.sigmoids, *found) if isinstance(decoder, WuLinWeng) else None
        counts, rho = np.bincount(classes, minlength=len(code)), -machines.bias
        return cls(kernel, model.classes, counts, coefficients[order], vectors, rho, sigmoids)

    def to_model(self, first_index: int, n_features: int) -> Model:
        """With the classes in the file's order, so that ties fall as they do in LIBSVM."""
        code = codes.ovo(len(self.labels))
        if not self.kernel.takes_features:
            vectors = self.vectors[:, [0]].toarray().ravel().astype(np.int64) - 1
        else:
            vectors = self.vectors[:, first_index:] if first_index else self.vectors.copy()
            vectors.resize(vectors.shape[0], n_features)
            vectors = dense_if_full(vectors)
        feeds = np.nonzero(code)[1].reshape(len(code), -1)
        weights = Coefficients(self.coefficients, np.append(0, self.counts.cumsum()), feeds)
        block = KernelBlock(self.kernel, vectors, weights, np.arange(len(self.coefficients)))
        decoder = None
        if self.sigmoids is not None:
            order = tuple(range(len(code)))
            decoder = WuLinWeng(libsvm_order=order, code=code, sigmoids=self.sigmoids)
        member = KernelMember(Machines(code, (block,), -self.rho), decoder)
        return Model(self.labels, n_features, (member,))

    def to_sorted_model(self, first_index: int, n_features: int) -> Model:
        """With the classes sorted and the pairs following them, as scikit-learn has them."""
        model = self.to_model(first_index, n_features)
        order = np.argsort(self.labels)
        rank, code = np.argsort(order), codes.make_code("ovo", len(order))
        found = locate(code, model.machines.code[order])
        assert found is not None
        machines, decoder = replace(model.machines.select(*found), code=code), None
        if self.sigmoids is not None:
            sigmoids = _selected(self.sigmoids, *found)
            decoder = WuLinWeng(libsvm_order=tuple(rank.tolist()), code=code, sigmoids=sigmoids)
        labels = rank.repeat(self.counts)
        rows = np.argsort(labels, kind="stable")  # the file's vectors stand for the training rows
        support = SupportRows(rows, labels[rows], rows, np.ones(len(rows)), are_training_rows=False)
        member = KernelMember(machines, decoder)
        return Model(self.labels[order], n_features, (member,), support=support)

    @property
    def width(self) -> int:
        """One more than the largest index, or than the largest row number."""
        largest = self.vectors.indices if self.kernel.takes_features else self.vectors.data
        return int(largest.max(initial=1)) + 1

    def write(self, path: str | Path, access: Access) -> None:
        header: dict[str, Any] = {key: [getattr(self.kernel, key)] for key in self.kernel.settings}
        header |= {"nr_class": [len(self.labels)], "total_sv": [len(self.coefficients)]}
        header |= {"rho": self.rho, "label": self.labels}
        if self.sigmoids is not None:
            header |= {"probA": self.sigmoids.slopes, "probB": self.sigmoids.offsets}
        with replacing(path, text=True, access=access) as file:
            print(f"svm_type c_svc\nkernel_type {_SPELLING[self.kernel.name]}", file=file)
            for name, values in [*header.items(), ("nr_sv", self.counts)]:
                print(name, *(f"{value:.17g}" for value in values), file=file)
            print("SV", file=file)
            rows, starts = self.vectors, self.vectors.indptr
            for k, weights in enumerate(self.coefficients):
                own = slice(starts[k], starts[k + 1])
                entries = format_pairs(rows.indices[own].tolist(), rows.data[own].tolist(), ".17g")
                print(*(f"{weight:.17g}" for weight in weights), entries, file=file)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        with open_source(path) as source:
            lines = enumerate(lines_of(source), 1)
            kernel, header = _read_header(lines)

            def field(name: str, size: int, whole: bool = False) -> Floats:
                values = np.array(header.get(name, ()))
                if len(values) != size:
                    raise ValueError(f"{name} should have {size} values, but has {len(values)}.")
                if whole and not ((values % 1 == 0) & (np.abs(values) < 2**31)).all():
                    raise ValueError(f"{name} must hold whole numbers.")
                return values.astype(np.int64) if whole else values

            (size,), (total,) = field("nr_class", 1, True), field("total_sv", 1, True)
            n_pairs = int(size * (size - 1) // 2)
            check_size(2 if size == 1 else int(size), n_pairs)
            labels, counts = field("label", size, True), field("nr_sv", size, True)
            if len(set(labels)) < size or counts.min() < 0 or counts.sum() != total:
                raise ValueError("The labels repeat, or nr_sv does not add up to total_sv.")
            settings = {key: field(key, 1, key == "degree")[0].item() for key in kernel.settings}
            sigmoids = None
            if "probA" in header or "probB" in header:
                sigmoids = Sigmoids(field("probA", n_pairs), field("probB", n_pairs))
            coefficients, vectors = _read_vectors(lines, size - 1, total)
            kernel, rho = replace(kernel, **settings), field("rho", n_pairs)
            model = cls(kernel, labels, counts, coefficients, vectors, rho, sigmoids)
            if not kernel.takes_features and not (
                vectors.nnz == total and vectors.data.min(initial=1) >= 1 and model.width < 2**31
            ):
                raise ValueError("Each vector of a precomputed kernel must be 0:<row number>.")
            return model


def _selected(sigmoids: Sigmoids, machines: Integers, signs: Integers) -> Sigmoids:
    return Sigmoids(sigmoids.slopes[machines], sigmoids.offsets[machines] * signs)


def _read_header(lines: Iterator[tuple[int, str]]) -> tuple[Kernel, dict[str, list[float]]]:
    kernel, header = None, {}
    names = {spelling: name for name, spelling in _SPELLING.items()}
    for number, line in lines:
        key, *words = line.split() or [""]
        if key == "SV" and kernel is not None:
            return kernel, header
        if key == "svm_type":
            if words not in (["c_svc"], ["nu_svc"]):  # once trained, the two predict alike
                raise ValueError(f"This model is of type {' '.join(words)[:40]}, not a classifier.")
        elif key == "kernel_type" and len(words) == 1 and words[0] in names:
            kernel = kernels.BY_NAME[names[words[0]]]()
        elif key in _KERNEL_KEYS or key in _MODEL_KEYS:
            header[key] = [parse_number(word, number, key) for word in words]
        elif key:
            raise ValueError(f"This is not a LIBSVM model: line {number} is {line.strip()[:40]!r}.")
    raise ValueError("The model file is truncated: it ends before its support vectors.")


def _read_vectors(
    lines: Iterator[tuple[int, str]], width: int, total: int
) -> tuple[Floats, Matrix]:
    rows, coefficients = SparseRows(), []
    for number, line in lines:
        if words := line.split():
            if len(words) < width or not line.endswith(("\n", "\r", " ")):
                raise wrong_format(number, "it is cut short")
            coefficients += [parse_number(word, number, "coefficient") for word in words[:width]]
            rows.add(number, "", " ".join(words[width:]))
    if len(rows.labels) != total:
        raise ValueError(f"total_sv is {total}, but there are {len(rows.labels)} support vectors.")
    return np.array(coefficients).reshape(total, width), rows.matrix()
