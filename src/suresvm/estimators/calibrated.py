"""What `SVC` and `CodedClassifier` share: a decoder fitted on held-out margins, and its change."""

import copy
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from suresvm.decoders import Decoder, named
from suresvm.estimators.fit_warnings import warn_of_shortfall
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats
from suresvm.training.calibration import Calibration, HeldOutRows, Selection, recalibrate

CALIBRATION = ("cv_", "cv_reason_", "class_prior_", "beats_class_shares_")
"""The attributes that a model file keeps of it."""


class Calibrated:
    code: Any
    decoder: str | Decoder
    n_jobs: int | None
    decoder_: Any
    held_out_rows_: HeldOutRows

    def _change_decoder(self, decoder: Decoder, kept: Selection | None) -> None:
        raise NotImplementedError

    def _hold_calibration(self, calibration: Calibration) -> None:
        vars(self).pop("conformal_scores_", None)  # they were another decoder's
        self.held_out_rows_ = calibration.held_out
        self.class_prior_ = calibration.held_out.samples.priors
        self.beats_class_shares_ = calibration.shortfall is None

    def _require_held_out(self, error: type[Exception]) -> HeldOutRows:
        check_is_fitted(self)
        if not hasattr(self, "held_out_rows_"):
            raise error(
                "This needs held-out margins. They exist after a fit with probability=True, "
                "and are not kept in a model file."
            )
        return self.held_out_rows_

    @property
    def held_out_margins_(self) -> Floats:
        return self._require_held_out(AttributeError).margins(self.n_jobs)

    @property
    def held_out_proba_(self) -> Floats:
        return self._require_held_out(AttributeError).proba(self.decoder_, self.n_jobs)

    def with_decoder(self, decoder: str | Decoder) -> Self:
        """Make a copy with another decoder, without training again.

        It needs the held-out margins, which a model file does not keep.

        Parameters
        ----------
        decoder : str or Decoder
            The new decoder. `code_` must hold the binary SVMs that it needs. The copy drops the
            others, so a "blend" model can become a "coupling" or a "softmax" one.

        Returns
        -------
        other : estimator
            A fitted estimator of the same class.
        """
        held_out = self._require_held_out(ValueError)
        with Workers(self.n_jobs) as workers:
            calibration, kept = recalibrate(decoder, held_out, workers)
        other = copy.copy(self)
        other._change_decoder(calibration.decoder, kept)
        other._hold_calibration(calibration)
        warn_of_shortfall(calibration.shortfall)
        # The copy's arguments describe it, so that fitting a clone gives the same model.
        other.decoder = decoder
        if calibration.decoder.needs and named(decoder):
            other.code = "auto"
        elif isinstance(self.code, str) and self.code == "auto":
            other.code = calibration.held_out.samples.code
        return other
