"""Writes a model of each kind in the present format, with its answers. Run it once, at release.

PYTHONPATH=tests python -m release.keep
"""

import tempfile
from pathlib import Path

from release import kinds, records

from suresvm import load, review, save, service
from suresvm.cli.main import run
from suresvm.modelfile import FORMAT

FOLDER = Path(__file__).with_name("models") / f"format-{FORMAT}"


def save_estimators():
    """Yields each one's name, and its rows to predict."""
    groups = (kinds.in_format_1, kinds.in_format_2, kinds.in_format_3)
    for name, (estimator, X, y, rows) in (own for group in groups for own in group().items()):
        estimator.fit(X, y)
        if name == "updated":
            batch, labels = kinds.orders(400)
            estimator = service.update(estimator, batch, labels, spot_check=1, name="May").model
        save(estimator, FOLDER / f"{name}.svm")
        yield name, rows


def save_by_the_command(scratch):
    for name, (table, options, rows) in kinds.from_the_command().items():
        table.to_csv(scratch / "data.csv", index=False)
        train(scratch / "data.csv", FOLDER / f"{name}.svm", options)
        yield name, rows


def save_those_of_other_files(scratch):
    (FOLDER / "from-files").mkdir()
    extras = enumerate(["none", "some"] * 4)
    amounts = [f"1,{k}25;{own};low\n1.{k}25,5;{own};high\n" for k, own in extras]
    texts = {
        "decimal-commas": "amount;extras;level\n" + "".join(amounts),
        "wide": "".join(f"low 1:1.{k}\nhigh 2:1.{k} 60000:1\n" for k in range(9)),
    }
    for name, text in texts.items():
        (scratch / name).write_text(text)
        train(scratch / name, FOLDER / f"from-files/{name}.svm", "--C 10 --gamma 1")


def save_with_a_text_model():
    estimator, X, y, rows = kinds.with_a_text_model()
    answers = {"embedding": records.answers(estimator.fit(X, y), rows)}
    records.write(FOLDER / "text-model/answers.json", answers)
    save(estimator, FOLDER / "text-model/embedding.svm")


def train(data, model, options):
    assert run(["train", str(data), "-o", str(model), *options.split()]) == 0


def main():
    FOLDER.mkdir()  # fails if it exists, since released files are never made again
    answers, attributes = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        saved = [*save_estimators(), *save_by_the_command(Path(scratch))]
        save_those_of_other_files(Path(scratch))
    for name, rows in saved:
        model = load(FOLDER / f"{name}.svm")
        answers[name], attributes[name] = records.answers(model, rows), records.record(model)
        if "proba" in answers[name]:
            answers[name]["candidates"] = review.candidates(model, rows, 0.9)
    records.write(FOLDER / "answers.json", answers)
    records.write(FOLDER / "attributes.json", attributes)
    save_with_a_text_model()


if __name__ == "__main__":
    main()
