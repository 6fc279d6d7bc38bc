"""What a model holds: as plain values for JSON, and from those as lines of text."""

from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from suresvm.cli.history import check_summary
from suresvm.cli.terminal import Facts, interval_text
from suresvm.estimators.pipelines import Wrapper, fitted_steps, last_step
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.estimators.tuned import TunedSVC
from suresvm.evaluation.curves import RANKINGS
from suresvm.evaluation.figures import amount
from suresvm.images.encoding import ImageEncoding
from suresvm.model.predictor import Model, TrainingFile
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import Certificate
from suresvm.runtime.arrays import Floats, json_values
from suresvm.runtime.wording import counted, joined, listed
from suresvm.tables.encoding import TableEncoding

Summary = dict[str, Any]

# In a wider table, neighbours with one role share a line.
_MOST_LINES = 100
_MOST_IMPORTANT, _LEAST_IMPORTANCE = 10, 0.005
_MOST_COSTS = 12


def summary_of(estimator: BaseEstimator, model: Model) -> Summary:
    """The JSON of `suresvm inspect`. What a model does not have is None."""
    *transformers, classifier = fitted_steps(estimator)
    outer = last_step(estimator)
    scales = [own.scale for own in transformers if isinstance(own, TablePreparer)]
    samples = [member.machines.samples for member in model.kernel_members]
    return {
        "estimator": type(outer).__name__,
        "classes": json_values(model.classes),
        "n_features": model.n_features,
        "n_support_vectors": sum(map(len, samples)),
        "scale": scales[-1] if scales else None,
        "svm": None if model.is_log_pool else _svm(classifier, model),
        "members": getattr(classifier, "members_", None),
        "beats_class_shares": getattr(classifier, "beats_class_shares_", None),
        "importances": _importances(model, getattr(classifier, "feature_importances_", None)),
        "cascade": _cascade(outer),
        "rule": _rule(outer, model),
        "metrics": getattr(outer, "metrics_", None),
        "test_metrics": getattr(outer, "test_metrics_", None),
        "novelty_limit": model.novelty_limit,
        "temperature": None if model.temperature is None else model.temperature.value,
        "time_validation": getattr(outer, "time_validation_", None),
        "entities": _entities(outer, model),
        "columns": _columns(model),
        "revision": model.history.revision,
        "history": list(map(check_summary, model.history.checks)),
    }


def _entities(outer: BaseEstimator, model: Model) -> Summary | None:
    if model.entities is None or model.for_known_entities is None:
        return None
    known = summary_of(outer.for_known_entities_, model.for_known_entities)
    return {"column": model.entities.column, "n_known": len(model.entities.names), "known": known}


def _svm(classifier: BaseEstimator, model: Model) -> Summary:
    best = getattr(classifier, "best_estimator_", classifier)
    svc = getattr(best, "first", best)  # of a mixture
    kernels = [block.kernel for member in model.kernel_members for block in member.machines.blocks]
    return {
        "kernel": kernels[0].name,
        "C": float(svc.C),
        "gamma": sorted({float(own.gamma) for own in kernels}) if kernels[0].has_gamma else None,
        "bias": svc.bias,
        "n_binary_svms": model.machines.code.shape[1],
        "code": svc.code if isinstance(svc.code, str) else None,
        "decoder": model.decoder and model.decoder.name,
        "cv": getattr(best, "cv_", None),
        "cv_reason": getattr(best, "cv_reason_", None),
        "search": _search(classifier) if isinstance(classifier, TunedSVC) else None,
    }


def _search(search: TunedSVC) -> Summary:
    given, methods = search.get_params(deep=False), search.cv_results_["method"]
    return {
        "tuned": [
            name for name in ("C", "gamma") if given[name] is None or np.size(given[name]) > 1
        ],
        "n_points": len(methods),
        "scoring": search.scoring_,
        "score": json_values(np.array([search.best_score_]))[0],
        "method": str(methods[search.best_index_]),
    }


def _importances(model: Model, by_feature: Floats | None) -> dict[str, float] | None:
    """By column, the largest first. A column's is the sum of its features'."""
    table = model.steps[0]
    is_of_columns = not any(isinstance(step, ImageEncoding) for step in model.steps)
    if by_feature is None or not (isinstance(table, TableEncoding) and is_of_columns):
        return None
    shares = np.bincount(table.column_of_feature, np.nan_to_num(by_feature))
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {table.columns[k].name: float(shares[k]) for k in order.tolist()}


def _cascade(part: BaseEstimator) -> Summary | None:
    while isinstance(part, Wrapper):
        if hasattr(part, "early_share_"):
            names = ("early_share", "disagreement", "speedup", "reason")
            return {name: getattr(part, f"{name}_") for name in names}
        part = last_step(part.estimator_)
    return None


def _rule(outer: BaseEstimator, model: Model) -> Summary | None:
    if (rule := model.reject) is None:
        return None
    priors = RejectOptions(priors=outer.priors).priors_of(model.classes)
    return {
        "max_error": rule.max_error,
        "max_reject": rule.max_reject,
        "thresholds": rule.thresholds.tolist(),
        "least_similarity": rule.least_similarity,
        "costs": None if rule.costs is None else rule.costs.tolist(),
        "reject_cost": rule.reject_cost,
        "priors": None if priors is None else priors.tolist(),
        "estimate": rule.estimate and asdict(rule.estimate),
        "certificate": rule.certificate and asdict(rule.certificate),
    }


def _columns(model: Model) -> list[Summary] | None:
    """Each column of the training table. Its type is None if it is no feature."""
    table = model.first_step
    if not (isinstance(table, TableEncoding) and (table.named or table.layout)):
        return None
    file = model.training_file or TrainingFile()
    types = {column.name: column.type_name for column in table.columns}
    roles = {column.name: column.role for column in table.columns}
    for name in table.identifiers:
        roles[name] = f"{roles[name]}; and identifier" if name in roles else "identifier"
    for own, role in ((table.target, "labels"), (file.group, "groups"), (file.weight, "weights")):
        if own is not None:
            roles[own] = role
    if model.entities is not None:
        name = model.entities.column
        roles[name] = f"entities; for the known ones, {roles.get(name, 'not used')}"
    return [
        {"name": name, "type": types.get(name), "role": roles.get(name, "not used")}
        for name in table.layout or roles
    ]


def describe(summary: Summary, most_costs: int = _MOST_COSTS) -> Facts:
    """All but the figures and the columns."""
    classes = summary["classes"]
    facts = [
        ("classes", f"{len(classes)}: {listed(classes, 12)}"),
        ("features", f"{summary['n_features']:,}"),
        ("support vectors", f"{summary['n_support_vectors']:,}"),
    ]
    if summary["scale"] not in (None, "auto"):
        facts.append(("scale", summary["scale"]))
    if summary["svm"] is not None:
        facts += _describe_svm(summary["svm"])
    if members := summary["members"]:
        n_kept = sum(member["status"] == "kept" for member in members)
        facts.append(("ensemble", f"{n_kept} of the {len(members)} members tried"))
        facts += map(_describe_member, members)
    if summary["beats_class_shares"] is False:
        facts.append(("warning", "on held-out rows it is no better than the class shares alone"))
    facts += [*_describe_importances(summary, _MOST_IMPORTANT), *_describe_cascade(summary)]
    if (rule := summary["rule"]) is not None:
        facts += [*describe_rule(rule), *_describe_estimate(rule)]
        facts += describe_costs(rule, classes, most_costs)
    if summary["revision"] > 1:
        facts.append(("revision", str(summary["revision"])))
    return facts + _describe_time(summary) + describe_entities(summary)


def describe_briefly(summary: Summary) -> Facts:
    """What `train` prints beside its figures."""
    rule = summary["rule"]
    facts = [] if rule is None else describe_rule(rule)
    facts += _describe_time(summary) + describe_entities(summary) + _describe_cascade(summary)[:1]
    if columns := summary["columns"]:
        types = [column["type"] for column in columns if column["type"]]
        parts = [f"{types.count(name):,} {name}" for name in dict.fromkeys(types)]
        facts.append(("columns", ", ".join(parts)))
    return facts + _describe_importances(summary, 5)


def _describe_time(summary: Summary) -> Facts:
    if (found := summary["time_validation"]) is None:
        return []
    errors = f"error {found['error_rate']:.1%}, against {found['random_error_rate']:.1%} at random"
    if not found["is_worse"]:
        return [("time", f"later rows by {found['column']!r} are no worse than chance allows")]
    outcome = "so the estimate and any rule rest on them"
    return [("time", f"later rows by {found['column']!r} are worse ({errors}), {outcome}")]


def describe_entities(summary: Summary) -> Facts:
    if (entities := summary["entities"]) is None:
        return []
    text = (
        f"new values of {entities['column']!r} are worse, so the estimate is for those; "
        f"the {entities['n_known']:,} known ones have a model of their own"
    )
    facts, known = [("entities", text)], entities["known"]
    if (metrics := known["metrics"]) is not None:
        rates = {
            "error rate": metrics["error_rate"],
            "reject rate": metrics["reject_rate"],
            "error among accepted": metrics["accepted_error_rate"],
        }
        parts = [f"{name} {rate:.2%}" for name, rate in rates.items() if rate is not None]
        facts.append(("for known entities", ", ".join(parts)))
    if known["rule"] is not None and known["rule"]["certificate"] is not None:
        facts.append(("their guarantee", str(Certificate(**known["rule"]["certificate"]))))
    return facts


def _describe_svm(svm: Summary) -> Facts:
    facts = {
        "kernel": svm["kernel"],
        "C": f"{svm['C']:.4g}",
        "gamma": ", ".join(f"{gamma:.4g}" for gamma in svm["gamma"] or ()),
        "bias": svm["bias"],
        "binary SVMs": f"{svm['n_binary_svms']:,}",
        "code": None if svm["code"] == "auto" else svm["code"],
        "decoder": svm["decoder"] or "none (votes)",
        "calibrated by": svm["cv"],
        "because": svm["cv_reason"],
    }
    if search := svm["search"]:
        method = search["method"]
        if method == "bound" and svm["bias"] != "kernel":
            method = "the bound's estimate"
        loss = RANKINGS.get(search["scoring"], search["scoring"].replace("log_", "log-"))
        facts["tuned"] = f"{' and '.join(search['tuned'])}: the best of {search['n_points']} points"
        if search["score"] is not None:
            facts["tuned"] += f", with {loss} {abs(search['score']):.4g} by {method}"
    return [(name, text) for name, text in facts.items() if text]


def _describe_member(member: Summary) -> tuple[str, str]:
    title = f"member {member['name']}"
    if member["status"] != "kept":
        return title, f"left out: {member['status']}"
    parts = [f"weight {member['weight']:.2f}"]
    parts += [f"{name} {member[name]:.4g}" for name in ("C", "gamma") if member[name] is not None]
    if member["balanced"]:
        parts.append("classes balanced")
    if member["n_trees"]:
        parts.append(counted(member["n_trees"], "tree"))
    if member["n_rows"]:
        parts.append(f"trained on {member['n_rows']:,} of the rows")
    loss = f"held-out log-loss {member['log_loss']:.4g}"
    if member["gain"] is not None:
        loss += f", and it takes {max(member['gain'], 0):.1%} off the others'"
    return title, f"{', '.join(parts)}; {loss}"


def _describe_importances(summary: Summary, most: int) -> Facts:
    largest = list((summary["importances"] or {}).items())[:most]
    text = ", ".join(
        f"{name!r} {share:.0%}" for name, share in largest if share > _LEAST_IMPORTANCE
    )
    return [("importance", text)] if text else []


def _describe_cascade(summary: Summary) -> Facts:
    if (cascade := summary["cascade"]) is None:
        return []
    if cascade["reason"]:
        return [("cascade", f"none, since {cascade['reason']}")]
    return [
        ("cascade", f"the first stage answers {cascade['early_share']:.1%} of held-out rows"),
        ("labels that it changes", f"{cascade['disagreement']:.3%} of held-out rows"),
        ("estimated speed-up", f"{cascade['speedup']:.1f} times"),
    ]


def describe_rule(rule: Summary) -> Facts:
    low, high = min(rule["thresholds"]), max(rule["thresholds"])
    text = f"{low:.6g}" if low == high else f"{low:.6g} to {high:.6g}, by class"
    if rule["least_similarity"] is not None:
        text += f"; and novel if no kernel value reaches {rule['least_similarity']:.3g}"
    facts = [("threshold", text)]
    if rule["certificate"] is not None:
        facts.append(("guarantee", str(Certificate(**rule["certificate"]))))
    return facts


def _describe_estimate(rule: Summary) -> Facts:
    facts, estimate, certificate = [], rule["estimate"], rule["certificate"]
    if certificate is not None:
        facts.append(("certified share accepted", f"{certificate['accepted_share']:.2%}"))
    if estimate is not None:
        share, rows = estimate["accepted_share"], counted(estimate["n_samples"], "held-out row")
        unused = ", had no guarantee been asked for" if certificate else ""
        facts.append(("estimated share accepted", f"{share:.2%} of {rows}{unused}"))
        if (error := estimate["accepted_error_rate"]) is not None:
            span = interval_text(estimate["accepted_error_interval"])
            facts.append(("estimated error among them", f"{error:.2%}{span}"))
    return facts


def describe_costs(rule: Summary, classes: list[Any], most: int = _MOST_COSTS) -> Facts:
    """The costs and the priors, with at most so many entries of each."""
    labels, facts = [repr(str(label)) for label in classes], []
    if rule["costs"] is not None:
        facts.append(("costs", joined(_cost_entries(np.array(rule["costs"]), labels), most)))
    if rule["reject_cost"] is not None:
        facts.append(("reject cost", amount(rule["reject_cost"])))
    if (priors := rule["priors"]) is not None:
        shares = [f"{label} = {share:.4g}" for label, share in zip(labels, priors, strict=True)]
        are_equal = len(priors) > most and np.ptp(priors) == 0
        facts.append(("priors", f"{priors[0]:.4g} each" if are_equal else joined(shares, most)))
    return facts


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


def describe_columns(summary: Summary, model: Model) -> Facts:
    """Each column of the training table, by number, with its role."""
    columns, table = summary["columns"], model.steps[0]
    if columns is None:
        is_table = isinstance(table, TableEncoding)
        return [(f"columns 1-{table.n_features}", "numbers, by position")] if is_table else []
    is_wide, facts = len(columns) > _MOST_LINES, []
    for _, run in groupby(range(len(columns)), lambda k: columns[k]["role"] if is_wide else k):
        first, *rest = run
        name, role = columns[first]["name"], columns[first]["role"]
        if rest:
            span = f"{name!r} to {columns[rest[-1]]['name']!r}"
            facts.append((f"columns {first + 1}-{rest[-1] + 1}", f"{span}: {role}"))
        else:
            facts.append((f"column {first + 1}", f"{name!r}: {role}"))
    return facts
