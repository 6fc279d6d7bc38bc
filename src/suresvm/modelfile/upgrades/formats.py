"""Formats 1 and 2 to format 3. Format 2 only added types to format 1, so they are read alike."""

from dataclasses import fields, replace
from typing import Any

from suresvm.evaluation.history import History
from suresvm.model.predictor import Model
from suresvm.modelfile import schema
from suresvm.modelfile.archive import Json
from suresvm.modelfile.schema import Recipe, recipes_in
from suresvm.modelfile.values import Reader

Values = dict[str, Any]

RENAMED_KEYS = {
    "least_closeness": "least_similarity",
    "most_cost": "reject_cost",
    "most_flaws": "most_anomalies",
    "rarities": "idf",
}
SUPPORT_KEYS = ("_support_rows", "_support_labels", "_support_samples", "_support_shares")
SEARCH_KEYS = (
    *("best_estimator_", "best_params_", "best_score_", "best_index_", "cv_results_", "scoring_"),
)
"""An `AutoSVC` had these of its first member. `members_` has that one's C, gamma and loss."""
AIMS_OF_A_RULE = ("reject_cost", "max_error", "max_reject")
"""Only the `RejectClassifier` knew these."""
ADDED_ARGUMENTS: dict[str, Values] = {
    "SVC": {"device": "cpu"},
    "TunedSVC": {"device": "cpu"},
    "ConcavityContour": {"clean": False},
    "TablePreparer": {
        **{"sparse": False, "enrich": False, "day_first": None, "column_types": None},
        **{"dates": (), "text": (), "numeric": (), "for_trees": False, "decimal": None},
        "text_model": None,
    },
}
"""By estimator, the values that do what it did before it had the argument."""

_RENAMED_TYPES = {
    "usual sparse rows": "sparse profile",
    "usual images": "character profile",
    "truth ranks": "conformal scores",
    "text column": "column text",
}
_ABSENT_FROM_A_MODEL = (
    *("first_stage", "support", "training_file", "profile", "novelty_limit", "conformal_scores"),
    *("temperature", "fingerprints", "entities", "for_known_entities", "text_novelty"),
    "background",
)
# They stood beside the model, where version 0.1 overlooked them.
_RECORDS = {"training_file": "training_file", "usual": "profile", "truth_ranks": "conformal_scores"}


def build(type_name: str, values: Values, place: str) -> Any:
    """Like `schema.build`, for an object of the old formats."""

    def part(own_type: str, **keys: Any) -> Any:
        return schema.build(own_type, keys, place)

    take = values.pop
    match type_name:
        case "cascade":
            values = _fields_of(take("full")) | {"first_stage": take("first_stage")} | values
            type_name = "model"
        case "model" | "pooled model":
            values |= {"is_log_pool": type_name == "pooled model", "reference": 0}
            values["history"] = History()
            type_name, values = "model", values | dict.fromkeys(_ABSENT_FROM_A_MODEL)
        case "member":
            type_name, values["preparation"] = "member kernel", ()
        case "prepared member":
            type_name = "member kernel"
        case "kernel":
            if take("function") is not None:
                raise ValueError("its kernel claims to be a function")
            type_name = f"kernel {take('name')}"
        case "first stage":
            projection = part("projection", origin=take("origin"), axes=take("axes"))
            centres, gamma = take("centres"), take("gamma")
            values["units"] = part("units", projection=projection, centres=centres, gamma=gamma)
        case "table" | "sparse table":
            type_name, values["is_sparse"] = "table", type_name == "sparse table"
        case "numbered columns":
            values["n_columns"] = take("count")
        case "column" | "marked column":
            type_name, values = typed_column(values, type_name == "marked column")
        case "date column":
            type_name, values["parts"] = "column dates", take("parts_used")
            values = {"forms": (), "first_year": 1976, "zone": None} | values
        case "concavity-contour" | "cleaned concavity-contour":
            type_name, values["clean"] = "concavity-contour", type_name.startswith("cleaned")
        case "usual rows":
            shares = {
                "of_anomalies": take("flaw_shares"),
                "up_to_knots": take("shares_up_to_knots"),
            }
            values["shares"] = part("shares", n_rows=take("n_rows"), knots=take("knots"), **shares)
            type_name, values["most_anomalies"] = "table profile", take("most_flaws")
            values |= dict.fromkeys(("tails", "most_unknown_words", "required"))
        case "usual images":
            values["blanks"] = None
        case "training file":
            values = {"quote": None, "encoding": None, "currencies": ()} | values
        case "text column":
            values |= {"idf": take("rarities"), "is_short": False}
        case "reject rule":
            values |= {RENAMED_KEYS[key]: take(key) for key in ("least_closeness", "most_cost")}
            values |= {"max_error": None, "max_reject": None, "evidence": (), "past_log_odds": ()}
    return schema.build(_RENAMED_TYPES.get(type_name, type_name), values, place)


def typed_column(values: Values, is_marked: bool) -> tuple[str, Values]:
    """One type held both numbers and categories."""
    categories, fill = values.pop("categories"), values.pop("fill")
    if categories == ():
        own = {"fill": fill, "marks_missing": is_marked, "unit": "", "decimal": None, "notes": ()}
        return "column numeric", values | own
    own = {"categories": categories, "has_other": is_marked, "coded": (), "spellings": ()}
    return "column categorical", values | own


def upgraded(model: Model, recipe: Recipe, manifest: Json, reader: Reader) -> tuple[Model, Recipe]:
    """Gather in the model what stood elsewhere in the file. The recipe is changed in place."""
    values = _fields_of(model) | {
        key: reader.read(manifest[old], old) for old, key in _RECORDS.items() if old in manifest
    }
    for part in list(recipes_in(recipe)):
        arguments, attributes = part.parameters, part.attributes
        arguments |= ADDED_ARGUMENTS.get(part.kind, {}) | arguments
        if part.kind == "SVC" and attributes:
            arrays = {key.removeprefix("_support_"): attributes.pop(key) for key in SUPPORT_KEYS}
            # LIBSVM's models lacked both. A file that lacks only one is damaged.
            arrays["are_training_rows"] = "shape_fit_" in attributes or "n_iter_" in attributes
            values["support"] = schema.build("support rows", arrays, "estimator")
        elif part.kind == "AutoSVC" and attributes:
            attributes["class_prior_"] = attributes["best_estimator_"].attributes["class_prior_"]
            drop_search(attributes)
        elif part.kind == "RejectClassifier" and attributes and model.reject is not None:
            rule = _fields_of(model.reject) | {key: arguments[key] for key in AIMS_OF_A_RULE}
            values["reject"] = schema.build("reject rule", rule, "estimator")
    return _without_idle_member(schema.build("model", values, "model")), recipe


def drop_search(attributes: Values) -> None:
    for key in SEARCH_KEYS:
        del attributes[key]
    unknown = dict.fromkeys(("cv", "n_trees", "n_rows", "gain"))
    attributes["members_"] = [unknown | own for own in attributes["members_"]]


def _without_idle_member(model: Model) -> Model:
    """An ensemble kept its first member even at weight 0, for novelty and for a first stage."""
    measures_novelty = model.reject is not None and model.reject.least_similarity is not None
    if model.members[0].weight > 0 or measures_novelty or model.first_stage is not None:
        return model
    return replace(model, members=model.members[1:])


def _fields_of(part: Any) -> dict[str, Any]:
    """`vars` would also give the values that it has cached."""
    return {field.name: getattr(part, field.name) for field in fields(part)}
