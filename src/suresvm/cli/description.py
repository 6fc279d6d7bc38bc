"""The facts about a model that several commands print."""

from itertools import groupby
from typing import Any

import numpy as np

from suresvm.cli.terminal import Facts, interval_text
from suresvm.evaluation.curves import RANKINGS
from suresvm.evaluation.figures import NO_COSTS, Costs, amount
from suresvm.images.encoding import ImageEncoding
from suresvm.model.predictor import Model
from suresvm.modelfile.recipe import Recipe, recipes_in
from suresvm.rejection.options import RejectOptions
from suresvm.runtime.arrays import Floats
from suresvm.runtime.wording import joined, listed
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.training_file import TrainingFile

# In a wider table, neighbours with one role share a line.
_MOST_LINES = 100
_MOST_IMPORTANT, _LEAST_IMPORTANCE = 10, 0.005
_MOST_STAKES = 12
_WHY_LEFT_OUT = {
    "does not pay": "it adds too little",
    "does not pay on a subsample": "it added too little in a trial on some of the rows",
    "widths take its place": "the member 'widths' is a finer form of it",
    "did not converge": "its training did not settle",
}


def describe(
    model: Model, recipe: Recipe, most_stakes: int = _MOST_STAKES, lists_members: bool = True
) -> Facts:
    """Of a pool, the usual lines are about its plain member."""
    members = model.members[:1] if model.is_log_pool else model.members
    kernels = [block.kernel for member in members for block in member.machines.blocks]
    facts = {
        "classes": f"{len(model.classes)}: {listed(model.classes, 12)}",
        "features": f"{model.n_features:,}",
        "machines": f"{model.machines.code.shape[1]:,}",
        "support vectors": f"{len(model.machines.samples):,}",
        "decoder": model.decoder.name if model.decoder else "none (votes)",
        "kernel": kernels[0].name,
    }
    if kernels[0].has_gamma:
        facts["gamma"] = ", ".join(f"{gamma:.4g}" for gamma in sorted({k.gamma for k in kernels}))
    for part in recipes_in(recipe):
        shown = {name: part.parameters.get(name) for name in ("C", "bias", "code", "scale")}
        shown["calibrated by"] = part.attributes.get("cv_")
        shown["because"] = part.attributes.get("cv_reason_")
        for name, value in shown.items():
            if isinstance(value, int | float) or (isinstance(value, str) and value != "auto"):
                facts[name] = value if isinstance(value, str) else f"{value:.4g}"
    verdicts = [part.attributes.get("beats_class_shares_") for part in recipes_in(recipe)]
    if next((verdict for verdict in verdicts if verdict is not None), True) is False:
        facts["warning"] = "on held-out rows it is no better than the class shares alone"
    if search := search_in(recipe):
        facts["C"] = f"{search.attributes['best_params_']['C']:.4g}"
        facts["tuned"] = _describe_search(search, bias=facts.get("bias"))
        if "members_" in search.attributes:
            facts["members"] = _describe_mix(search.attributes["members_"])
            if lists_members:
                facts |= map(_describe_member, search.attributes["members_"])
            facts |= _describe_importances(model, search.attributes["feature_importances_"])
    for part in recipes_in(recipe):
        if "early_share_" in part.attributes:
            facts |= _describe_cascade(part.attributes)
    return [*facts.items(), *describe_rule(model), *describe_stakes(model, recipe, most_stakes)]


def _describe_cascade(found: dict[str, Any]) -> Facts:
    if found["reason_"]:
        return [("cascade", f"none, since {found['reason_']}")]
    return [
        ("cascade", f"the first stage answers {found['early_share_']:.1%} of held-out rows"),
        ("labels that it changes", f"{found['disagreement_']:.3%} of held-out rows"),
        ("estimated speed-up", f"{found['speedup_']:.1f} times"),
    ]


def _describe_mix(members: list[dict[str, Any]]) -> str:
    n_kept = sum(member["status"] == "kept" for member in members)
    return f"it uses {n_kept} of the {len(members)} SVMs tried; the lines above describe the first"


def _describe_member(member: dict[str, Any]) -> tuple[str, str]:
    title = f"member {member['name']}"
    if member["status"] != "kept":
        return title, f"left out: {_WHY_LEFT_OUT.get(member['status'], member['status'])}"
    balanced = ", classes balanced" if member["balanced"] else ""
    return title, (
        f"weight {member['weight']:.2f}, with C {member['C']:.4g} and gamma {member['gamma']:.4g}"
        f"{balanced}; held-out log-loss {member['log_loss']:.4g}"
    )


def _describe_importances(model: Model, by_feature: Floats) -> Facts:
    """A column's is the sum of its features'."""
    table = model.steps[0]
    is_of_columns = not any(isinstance(step, ImageEncoding) for step in model.steps)
    if not (isinstance(table, TableEncoding) and is_of_columns and np.nansum(by_feature) > 0):
        return []
    shares = np.bincount(table.column_of_feature, np.nan_to_num(by_feature))
    largest = np.argsort(-shares, kind="stable")[:_MOST_IMPORTANT]
    shown = largest[shares[largest] > _LEAST_IMPORTANCE]
    text = ", ".join(f"{table.columns[k].name!r} {shares[k]:.0%}" for k in shown)
    return [("importance", text)] if text else []


def _describe_search(search: Recipe, bias: str | None) -> str:
    given, found = search.parameters, search.attributes
    tuned = [name for name in ("C", "gamma") if given.get(name) is None or np.size(given[name]) > 1]
    methods = found["cv_results_"]["method"]
    judge = methods[found["best_index_"]]
    if judge == "bound" and bias != "kernel":
        judge = "the bound's estimate"
    loss = RANKINGS.get(found["scoring_"], found["scoring_"].replace("log_", "log-"))
    return (
        f"{' and '.join(tuned)}: the best of {len(methods)} points, with {loss} "
        f"{abs(found['best_score_']):.4g} by {judge}"
    )


def search_in(recipe: Recipe) -> Recipe | None:
    return next((part for part in recipes_in(recipe) if "cv_results_" in part.attributes), None)


def describe_columns(model: Model) -> Facts:
    """Each column of the training table, by number, with its role."""
    table = model.steps[0]
    if not isinstance(table, TableEncoding):
        return []
    if not (table.named or table.layout):
        return [(f"columns 1-{len(table.columns)}", "numbers, by position")]
    file = model.training_file or TrainingFile()
    roles = {column.name: column.role for column in table.columns}
    for name in table.identifiers:
        roles[name] = f"{roles[name]}; and identifier" if name in roles else "identifier"
    for own, role in ((table.target, "labels"), (file.group, "groups"), (file.weight, "weights")):
        if own is not None:
            roles[own] = role
    names = table.layout or tuple(roles)
    is_wide = len(names) > _MOST_LINES
    facts = []
    for _, run in groupby(range(len(names)), lambda k: roles.get(names[k]) if is_wide else k):
        first, *rest = run
        role = roles.get(names[first], "not used")
        if rest:
            span = f"{names[first]!r} to {names[rest[-1]]!r}"
            facts.append((f"columns {first + 1}-{rest[-1] + 1}", f"{span}: {role}"))
        else:
            facts.append((f"column {first + 1}", f"{names[first]!r}: {role}"))
    return facts


def describe_rule(model: Model) -> Facts:
    rule = model.reject
    if rule is None:
        return []
    low, high = rule.thresholds.min(), rule.thresholds.max()
    facts = [("threshold", f"{low:.6g}" if low == high else f"{low:.6g} to {high:.6g}, by class")]
    if rule.least_similarity is not None:
        facts.append(
            ("novelty", f"rejects a row if no kernel value reaches {rule.least_similarity:.3g}")
        )
    if estimate := rule.estimate:
        of_rows = f"{estimate.accepted_share:.2%} of {estimate.n_samples:,} held-out rows"
        unused = ", had no guarantee been asked for" if rule.certificate else ""
        facts.append(("estimated share accepted", of_rows + unused))
        if estimate.accepted_error_rate is not None:
            span = interval_text(estimate.accepted_error_interval)
            facts.append(
                ("estimated error among them", f"{estimate.accepted_error_rate:.2%}{span}")
            )
    if certificate := rule.certificate:
        facts.append(("certified share accepted", f"{certificate.accepted_share:.2%}"))
        facts.append(("guarantee", str(certificate)))
    return facts


def costs_of(model: Model, recipe: Recipe) -> Costs:
    """Without a matrix, the rule holds the cost of a rejection only as a threshold."""
    if model.reject is None:
        return NO_COSTS
    return Costs(model.reject.costs, _argument_of_rule(recipe, "reject_cost"))


def describe_stakes(model: Model, recipe: Recipe, most: int = _MOST_STAKES) -> Facts:
    """The costs and the priors, with at most so many entries of each."""
    costs, facts = costs_of(model, recipe), []
    labels = [repr(str(label)) for label in model.classes]
    if costs.matrix is not None:
        facts.append(("costs", joined(_cost_entries(costs.matrix, labels), most)))
    if costs.rejection is not None:
        facts.append(("reject cost", amount(costs.rejection)))
    priors = RejectOptions(priors=_argument_of_rule(recipe, "priors")).priors_of(model.classes)
    if priors is not None:
        shares = [f"{label} = {share:.4g}" for label, share in zip(labels, priors, strict=True)]
        are_equal = len(priors) > most and np.ptp(priors) == 0
        facts.append(("priors", f"{priors[0]:.4g} each" if are_equal else joined(shares, most)))
    return facts


def _argument_of_rule(recipe: Recipe, name: str) -> Any:
    gates = (part for part in recipes_in(recipe) if part.kind == "RejectClassifier")
    return next((gate.parameters.get(name) for gate in gates), None)


def _cost_entries(matrix: Floats, labels: list[str]) -> list[str]:
    """Of more than two classes, the mistakes that cost 1 are summed up in the last."""
    entries, has_usual = [], False
    for k, (label, row) in enumerate(zip(labels, matrix, strict=True)):
        mistakes = {labels[j]: cost for j, cost in enumerate(row) if j != k}
        if len(mistakes) > 1:
            has_usual |= 1 in mistakes.values()
            if len(set(mistakes.values())) == 1:
                mistakes = {"any other": row[k - 1]}
            mistakes = {answer: cost for answer, cost in mistakes.items() if cost != 1}
        entries += [
            f"{label} taken for {other} = {amount(cost)}" for other, cost in mistakes.items()
        ]
        if row[k] != 0:
            entries.append(f"{label} answered rightly = {amount(row[k])}")
    return [*entries, "other mistakes = 1"] if has_usual else entries
