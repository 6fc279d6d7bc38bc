"""Any result as plain JSON, and the comparison of two such records."""

import dataclasses
import json
import re

import numpy as np
import pandas as pd
from scipy import sparse

_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_INTERNAL = ("kernel_model_", "held_out_rows_", "reject_rule_", "table_encoding_", "table_scaling_")
_INTERNAL += ("input_check_", "conformal_scores_")
_SHOWN = 12  # values of an array; a checksum stands for the rest


def answers(estimator, rows):
    found = {"prediction": estimator.predict(rows)}
    if hasattr(estimator, "predict_proba"):
        found["proba"] = estimator.predict_proba(rows).round(9)
    if hasattr(estimator, "decide"):
        found["reason"] = estimator.decide(rows).reason
    return {name: values.tolist() for name, values in found.items()}


def record(value):
    """Types are part of the record. An estimator gives its arguments and fitted attributes."""
    if hasattr(value, "get_params"):
        names = [name for name in dir(value) if re.fullmatch(r"[a-z]\w*_", name)]
        public = [name for name in names if name not in _INTERNAL and hasattr(value, name)]
        fitted = {name: getattr(value, name) for name in public}
        own = {"class": type(value).__name__, **value.get_params(deep=False), **fitted}
        if own["class"] == "MaxAbsScaler":
            own.pop("clip", None)  # only newer versions of scikit-learn have it
        return record(own)
    if dataclasses.is_dataclass(value):
        own = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return record({"class": type(value).__name__, **own})
    if isinstance(value, pd.DataFrame):
        return {str(name): record(np.asarray(cells)) for name, cells in value.items()}
    if isinstance(value, dict):
        return {str(key): record(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [record(item) for item in value]
    if sparse.issparse(value):
        return {"sparse": record(value.toarray())}
    if isinstance(value, np.ndarray):
        return _of_array(value)
    if isinstance(value, np.generic):
        return record(value.item())
    if isinstance(value, float):
        return value if np.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    return getattr(value, "__name__", type(value).__name__)


def _of_array(array):
    values = array.ravel()
    kind = f"{array.dtype.name if array.dtype.kind in 'biuf' else 'objects'}{list(array.shape)}"
    if len(values) <= _SHOWN or array.dtype.kind not in "biuf":
        return {kind: record(values.tolist())}
    # Unequal weights, so that a change of order shows too.
    checksum = np.nan_to_num(values) @ np.cos(np.arange(len(values))) / len(values) ** 0.5
    return {kind: record([*values[:3].tolist(), checksum])}


def differences(found, expected, tolerance, place=""):
    """Where `found` departs from `expected`. It may have gained keys, as a release may."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, item in expected.items():
            if key in found:
                yield from differences(found[key], item, tolerance, f"{place}/{key}")
            else:
                yield f"{place} lacks {key}"
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for position, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, tolerance, f"{place}/{position}")
    elif not _agree(found, expected, tolerance):
        yield f"{place} is {found!r}, and was {expected!r}"


def _agree(found, expected, tolerance):
    if type(found) is not type(expected):
        return False
    if isinstance(expected, float):
        return abs(found - expected) <= tolerance * max(1, abs(expected))
    if isinstance(expected, str):  # the words must be the same, and the numbers in them close
        new, old = _NUMBER.split(found), _NUMBER.split(expected)
        pairs = zip(new[1::2], old[1::2], strict=False)
        return new[::2] == old[::2] and all(_agree_in_print(*pair, tolerance) for pair in pairs)
    return found == expected


def _agree_in_print(found, expected, tolerance):
    if expected.isdecimal() and found.isdecimal():
        return found == expected
    return _agree(float(found), float(expected), tolerance)


def read(path):
    return json.loads(path.read_text()) if path.exists() else {}


def write(path, entries):
    """One entry a line, so that an addition shows as one."""
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
