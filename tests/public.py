"""The public classes and functions, and what their docstrings say."""

import dataclasses
import inspect
import re
from importlib import import_module

import suresvm
from suresvm.rejection.rule import Certificate, Decision, Estimate

# Users get these from a `RejectClassifier`, and neither import nor construct them.
RETURNED = {kind.__name__: kind for kind in (Decision, Estimate, Certificate)}
# For the package's own use, although they have no underscore.
INTERNAL = {
    "AutoClassifier": "entities_ novelty_limit_",
    "RejectClassifier": "entities_ novelty_limit_",
    "decoders": "distances fit fits loss needed_names needs own_code saved",
    "metrics": "last_within thinned",
    "plot": "size",
}


def _exported():
    for name in dir(suresvm):
        value = getattr(suresvm, name)
        if not inspect.ismodule(value):
            yield name, value
            continue
        for inner in import_module(f"suresvm.{name}").__all__:
            yield f"{name}.{inner}", getattr(value, inner)


PUBLIC = dict(_exported()) | RETURNED


def members_of(name):
    """A class's public members, without scikit-learn's. A field with no default has None."""
    value = PUBLIC[name]
    if not inspect.isclass(value):
        return {}
    ours = [base for base in value.__mro__ if base.__module__.startswith("suresvm.")]
    members = {member for base in ours for member in vars(base)}
    if dataclasses.is_dataclass(value):
        members |= {field.name for field in dataclasses.fields(value)}
    return {
        member: getattr(value, member, None)
        for member in sorted(members - set(INTERNAL.get(name.split(".")[0], "").split()))
        if not re.fullmatch(r"_.*|set_.*_request|set_output|set_params", member)
    }


def methods_of(name):
    return {member: value for member, value in members_of(name).items() if callable(value)}


def parameters_of(function):
    return [one for one in inspect.signature(function).parameters.values() if one.name != "self"]


def documented(value, section):
    """The names that a section of a NumPy-style docstring describes, each with its type."""
    parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    text = dict(zip(parts[1::2], parts[2::2], strict=True)).get(section, "")
    entries = re.findall(r"^(\S.*?)(?: : (.*))?\n    \S", text, flags=re.MULTILINE)
    return {name.lstrip("*"): kind for names, kind in entries for name in names.split(", ")}
