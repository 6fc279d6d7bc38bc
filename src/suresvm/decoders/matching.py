"""Pair a code with a decoder, where either may be "auto"."""

from numpy.typing import ArrayLike

from suresvm import codes
from suresvm.decoders import BY_NAME, Coupling, Decoder
from suresvm.runtime.arrays import Integers


def match(
    code: str | ArrayLike, decoder: str | Decoder, n_classes: int, seed: int = 0
) -> tuple[Integers, Decoder]:
    chosen = named(decoder)
    if isinstance(code, str) and code == "auto":
        chosen = chosen or Coupling()
        return chosen.own_code(n_classes), chosen
    matrix = codes.make_code(code, n_classes, seed)
    chosen = chosen or next(kind() for kind in BY_NAME.values() if kind.fits(matrix))
    if not chosen.fits(matrix):
        decoders = [name for name, kind in BY_NAME.items() if kind.fits(matrix)]
        raise ValueError(
            f"The decoder {chosen.name!r} does not fit "
            f"{f'the code {code!r}' if isinstance(code, str) else 'this code'}: it needs "
            f"{' + '.join(chosen.needed_names())}, which code='auto' gives it. "
            f"The decoders that fit this code are {', '.join(decoders)}."
        )
    return matrix, chosen


def named(decoder: str | Decoder) -> Decoder | None:
    """The decoder object, or None for "auto"."""
    if isinstance(decoder, Decoder):
        return decoder
    if not isinstance(decoder, str) or decoder not in ("auto", *BY_NAME):
        raise ValueError(f"decoder must be one of auto, {', '.join(BY_NAME)}; got {decoder!r}.")
    return None if decoder == "auto" else BY_NAME[decoder]()
