"""suresvm svm-scale"""

from pathlib import Path

import typer

from suresvm.cli.libsvm import failing_as_libsvm, number, parse
from suresvm.cli.terminal import say


@failing_as_libsvm()
def svm_scale(context: typer.Context) -> None:
    """Scale as LIBSVM's svm-scale does.

    It brings every feature to one range, and prints the rows. Save the ranges of the training rows
    with -s, and scale all later rows by them with -r. DATA has rows in LIBSVM's text format:
    LABEL INDEX:VALUE ...

    - -l LOWER: What each feature's least value becomes. [default: -1]
    - -u UPPER: What each feature's greatest value becomes. [default: 1]
    - -s FILE: Save the ranges to this file.
    - -r FILE: Scale by the ranges saved in this file. [default: those of DATA]
    - -y LOWER UPPER: Scale the labels too, to this range.
    """
    import numpy as np

    from suresvm.converters.libsvm_ranges import Ranges
    from suresvm.io.readers.sparse_text import format_pairs, read_data
    from suresvm.runtime.files import check_writable

    flags, (data,) = parse(context, dict.fromkeys("lusr", 1) | {"y": 2}, files=range(1, 2))
    options = {"l": ["-1"], "u": ["1"]} | {flag[0]: words for flag, words in flags}
    lower, upper = number("l", options["l"][0]), number("u", options["u"][0])
    y_limits = [number("y", word) for word in options.get("y", ())]
    if upper <= lower or (y_limits and y_limits[1] <= y_limits[0]):
        raise ValueError("inconsistent lower/upper specification")
    if "s" in options and "r" in options:
        raise ValueError("cannot use -r and -s simultaneously")
    check_writable(None, inputs=[data, *options.get("r", ())])
    if "s" in options:
        check_writable(Path(options["s"][0]), inputs=[data])
    labels, rows = read_data(data)
    own = Ranges.of(labels, rows, (lower, upper), y_limits)
    ranges = Ranges.read(options["r"][0], own.y) if "r" in options else own
    if 0 in own.indices:
        say("WARNING: minimal feature index is 0, but indices should start from 1")
    for index in np.setdiff1d(own.indices, ranges.indices)[:10]:
        say(f"WARNING: feature index {index} is not in {options['r'][0]}, so it is scaled to 0")
    if "s" in options:
        ranges.write(options["s"][0])

    written = 0
    for row, label in enumerate(ranges.scale_labels(labels).tolist()):
        entries = slice(rows.indptr[row], rows.indptr[row + 1])
        indices, values = ranges.scale_row(rows.indices[entries], rows.data[entries])
        print(f"{label:.17g}", format_pairs(indices.tolist(), values.tolist(), "g"))
        written += len(indices)
    if written > rows.nnz:
        say(f"WARNING: {rows.nnz} nonzeros became {written}. To keep sparse data sparse, use -l 0")
