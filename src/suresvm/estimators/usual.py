"""What is usual in the raw rows of a wrapped estimator, where it is known how it reads them."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from suresvm.estimators.base import ModelClassifier
from suresvm.estimators.concavity_contour import ConcavityContour, encoding_of
from suresvm.estimators.rows import fitted_steps
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.input_checks.characters import CharacterProfile
from suresvm.input_checks.profile import ImageProfile, Profile, images_after
from suresvm.input_checks.profiling import profile_table
from suresvm.kernels.function import FunctionKernel
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.scaling import Scaler

_SCALERS = {StandardScaler, MinMaxScaler, MaxAbsScaler}


def usual_of(estimator: BaseEstimator) -> Profile | None:
    """That of a `RejectClassifier` or a `TablePreparer`. The first release's have none."""
    return getattr(estimator, "usual_rows_", None)


def usual_for(fitted: BaseEstimator, X: Any) -> Profile | None:
    """From its training rows if it remembers them, and otherwise from X.

    Someone else's transformer may drop a column or expect gaps in it, so that gets None.
    """
    *transformers, last = fitted_steps(fitted)
    first = transformers[0] if transformers else last
    kinds = [type(own) for own in transformers]
    if kinds[:1] == [ConcavityContour]:
        return _usual_images((), first, X)
    if kinds[:2] == [TablePreparer, ConcavityContour]:
        return _usual_images((first.table_encoding_, first.table_scaling_), transformers[1], X)
    if type(first) is TablePreparer:
        return usual_of(first) or profile_table(first.table_encoding_, X)
    if not (_takes_numbers(last) and set(kinds) <= _SCALERS):
        return None
    names = list(getattr(first, "feature_names_in_", ()))
    return profile_table(TableEncoding.of_numbers(names or first.n_features_in_), X)


def _usual_images(
    earlier: tuple[TableEncoding | Scaler, ...], transformer: ConcavityContour, X: Any
) -> ImageProfile:
    encoding = encoding_of(transformer)
    ink = CharacterProfile.fit(encoding, images_after(earlier, X), transformer.n_jobs)
    return ImageProfile(earlier, encoding, ink)


def _takes_numbers(classifier: BaseEstimator) -> bool:
    if not isinstance(classifier, ModelClassifier):
        return False
    kernel = classifier.kernel_model_.kernel
    return kernel.takes_features and not isinstance(kernel, FunctionKernel)
