"""The keys of each kind of estimator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

INPUT = ("n_features_in_", "feature_names_in_")
SUPPORT = ("_support_rows", "_support_labels", "_support_samples", "_support_shares")
_TRAINING = ("class_weight_", "shape_fit_", "n_iter_", "fit_status_")
_CALIBRATION = ("cv_", "cv_reason_", "class_prior_", "beats_class_shares_")
_SEARCH = (
    *("best_estimator_", "best_params_", "best_score_", "best_index_", "scoring_", "cv_results_"),
)
# Only rows with names give the first. The others came after the first files were written.
_SELDOM = ("feature_names_in_", "cv_reason_", "beats_class_shares_")
# A scaler that was filled in by hand lacks these, and `transform` does not read them.
_STATISTICS = ("n_samples_seen_", "var_", "data_min_", "data_max_", "data_range_", "max_abs_")


@dataclass(frozen=True)
class Keys:
    parameters: tuple[str, ...]
    """Those needed. Any others take their defaults, and change no answer of a fitted model."""
    attributes: tuple[str, ...] = ()
    """Of a fitted one, besides what the model holds. All but the `optional` are needed."""
    optional: tuple[str, ...] = (*_SELDOM, *_STATISTICS)
    since: int = 1
    """The first format that has it."""
    formerly: Mapping[str, object] = field(default_factory=dict)
    """The values of arguments that an earlier file lacks, where these are not the defaults."""


KEYS = {
    "SVC": Keys(
        parameters=(
            *("C", "bias", "break_ties", "cache_size", "class_weight", "code", "coef0"),
            *("decision_function_shape", "decoder", "degree", "gamma", "kernel", "max_iter"),
            *("max_time", "n_jobs", "probability", "shrinking", "tol", "verbose"),
        ),
        attributes=(*INPUT, *SUPPORT, *_TRAINING, *_CALIBRATION),
    ),
    "RejectClassifier": Keys(
        parameters=(
            *("calibration_size", "costs", "estimator", "guarantee", "max_error", "max_reject"),
            *("novelty", "per_class", "priors", "reject_cost", "threshold"),
        ),
        attributes=(*INPUT, "estimator_"),
        optional=INPUT,  # images and text have no columns
    ),
    "TunedSVC": Keys(
        parameters=("C", "estimator", "gamma", "max_time", "n_jobs", "scope", "scoring"),
        attributes=(*INPUT, *_SEARCH),
    ),
    "AutoSVC": Keys(
        parameters=("cache_size", "device", "max_time", "n_jobs", "prescaled"),
        attributes=(*INPUT, *_SEARCH, "members_", "feature_importances_", "beats_class_shares_"),
        optional=("feature_names_in_",),
        since=2,
    ),
    "CascadeClassifier": Keys(
        parameters=("estimator", "max_disagreement"),
        attributes=("estimator_", "early_share_", "disagreement_", "speedup_", "reason_"),
        since=2,
    ),
    "Mixture": Keys(
        parameters=("first", "n_jobs", "second"),
        attributes=(*INPUT, "weights_", *_CALIBRATION),
        optional=(*_SELDOM, "cv_"),  # the first files lack that too
    ),
    "Pipeline": Keys(("steps",)),
    "TablePreparer": Keys(("categorical", "drop", "identifiers", "scale", "target", "zero_based")),
    "ConcavityContour": Keys(("image_shape", "ink", "n_jobs"), formerly={"clean": False}),
    "StandardScaler": Keys(
        parameters=("copy", "with_mean", "with_std"),
        attributes=(*INPUT, "n_samples_seen_", "mean_", "var_", "scale_"),
    ),
    "MinMaxScaler": Keys(
        parameters=("clip", "copy", "feature_range"),
        attributes=(
            *(*INPUT, "n_samples_seen_", "min_", "scale_"),
            *("data_min_", "data_max_", "data_range_"),
        ),
    ),
    "MaxAbsScaler": Keys(("copy",), (*INPUT, "n_samples_seen_", "max_abs_", "scale_")),
}

SEARCH_RESULTS = {
    "best_params_": ("C", "gamma"),
    "cv_results_": (
        *("params", "param_C", "param_gamma", "split0_test_score", "mean_test_score"),
        *("std_test_score", "rank_test_score", "mean_fit_time", "n_samples", "method", "status"),
    ),
}
"""The keys within two attributes of a search."""
MEMBER = ("name", "kernel", "scaling", "balanced", "C", "gamma", "log_loss", "weight", "status")
"""The keys of each of `AutoSVC.members_`."""


def needed_attributes(kind: str, present: Collection[str], is_calibrated: bool) -> list[str]:
    keys = KEYS[kind]
    spared = set(keys.optional)
    is_from_libsvm = kind == "SVC" and set(present).isdisjoint(_TRAINING)
    if is_from_libsvm:
        spared.update(_TRAINING)
    if is_from_libsvm or not is_calibrated:
        spared.update(_CALIBRATION)
    return [name for name in keys.attributes if name not in spared]
