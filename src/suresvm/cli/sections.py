"""The sections of `--help` that several commands share, and what they say in place of train's."""

from suresvm.cli.help import Entry

REJECTING = {
    "Rejecting doubtful rows (give at most one of the first four)": (
        "--max-error --max-reject --threshold --reject-cost --guarantee --calibration-size "
        "--per-class --novelty"
    ),
    "Unequal costs and class shares": "--costs --priors",
}
COLUMNS = {
    "Columns": (
        "--drop --id --categorical --numeric --text --date --day-first --group --weight --enrich"
    )
}
READING = {
    "Reading the file": "--separator --decimal --encoding --header --sheet",
    "Images": "--features --clean --labels",
}
RUNNING = {
    "Time, memory and randomness": (
        "--max-time --n-jobs --cascade --max-disagreement --device --cache-size --scheduler "
        "--random-state"
    )
}
SVM_SETTINGS = "--C --gamma --kernel --degree --coef0 --scale --class-weight --cv --bias"

TARGET_OF_A_MODEL = Entry(
    "The column that holds the true labels, by name or by number from 1.", "as in training"
)
SCHEDULER_TO_PREDICT = Entry("Predict on the workers of this Dask scheduler.", "on this computer")
