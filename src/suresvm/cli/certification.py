"""A guarantee that cannot be given is an error for the commands: its model accepts nothing."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from suresvm.estimators.deciding import DecidingClassifier, NotCertifiedWarning

_ADVICE = "No model was saved. Give more rows or a higher --max-error, or do without --guarantee."


@contextmanager
def certification_required() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("error", NotCertifiedWarning)
        try:
            yield
        except NotCertifiedWarning as failure:
            raise ValueError(f"{failure} {_ADVICE}") from None


def check_some_are_certified(classifier: DecidingClassifier) -> None:
    """With entities, a failure for only the known ones or only the new is a warning."""
    models = filter(None, (classifier, classifier.for_known_entities_))
    certificates = [own.certificate_ for own in models if own.certificate_ is not None]
    if certificates and not any(own.certified for own in certificates):
        raise ValueError(f"Neither known nor new entities could be certified. {_ADVICE}")
