"""Programs as users write them, in Python and for the shell. They use the public interface alone.

Each is given an empty folder, and returns its results by name.
"""

import gzip
import io
import json
import re
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import suresvm
from suresvm import (
    SVC,
    CascadeClassifier,
    CodedClassifier,
    RejectClassifier,
    TunedSVC,
    libsvm,
    metrics,
    review,
)
from suresvm import model_selection as selection
from suresvm.cli.main import run
from suresvm.features import ConcavityContour, TablePreparer

# So tight that another processor's rounding leads to the same solution.
EXACT = {"tol": 1e-7, "gamma": 0.3}


def rows(n=240, seed=0, classes=3):
    y = np.arange(n) % classes
    return np.random.default_rng(seed).normal(size=(n, 4)) + 2.2 * np.eye(4)[y], y


def table(n=240, seed=0):
    X, y = rows(n, seed)
    frame = pd.DataFrame(X.round(4), columns=["length", "width", "depth", "mass"])
    frame.loc[5, "width"] = np.nan
    frame.insert(0, "id", [f"{seed}-{k:04}" for k in range(n)])
    frame["site"] = np.array(["north", "Zürich", "07", "east"])[np.arange(n) // 3 % 4]
    return frame.assign(kind=np.array(["ash", "elm", "oak"])[y])


def outputs(fitted, X):
    names = ("predict", "predict_proba", "decision_function", "margins", "decide")
    found = {name: getattr(fitted, name)(X) for name in names if hasattr(fitted, name)}
    names = ("held_out_proba_", "cv_", "code_", "gamma_", "n_support_", "intercept_", "dual_coef_")
    names += ("best_params_", "best_score_", "threshold_", "estimate_", "certificate_")
    return found | {name: getattr(fitted, name) for name in names if hasattr(fitted, name)}


def fits(folder):
    (X, y), (T, _) = rows(classes=4), rows(9, seed=1)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) * (np.arange(len(y)) % 11 > 0)
    arguments = {
        "plain": {},
        **{name: {"decoder": name} for name in suresvm.decoders.BY_NAME},
        **{f"code {name}": {"code": name} for name in ("ova", "dense", "complete", "ordinal")},
        **{f"cv {cv}": {"cv": cv} for cv in ("span", "train", 3)},
        "kernel linear": {"kernel": "linear", "C": 0.1},
        "kernel poly": {"kernel": "poly", "coef0": 1, "degree": 2, "C": 0.1},
        "kernel sigmoid": {"kernel": "sigmoid", "gamma": 0.01, "cv": 3},
        "kernel callable": {"kernel": lambda a, b: a @ b.T, "C": 0.1},
        "gamma scale": {"gamma": "scale"},
        "gamma by machine": {"gamma": [0.1, 0.3, 0.1, 0.5, 0.3, 0.1]},
        "bias": {"bias": "kernel"},
        "votes": {"probability": False, "break_ties": True},
        "balanced": {"class_weight": "balanced", "decision_function_shape": "ovo"},
    }
    found = {name: outputs(SVC(**EXACT | own).fit(X, y), T) for name, own in arguments.items()}
    found["weights"] = outputs(SVC(**EXACT).fit(X, y, weights), T)
    by_group = SVC(**EXACT, cv=LeaveOneGroupOut()).fit(X, y, groups=np.arange(len(y)) // 70)
    found["groups"] = outputs(by_group, T)
    found["sparse"] = outputs(SVC(**EXACT).fit(sparse.csr_array(X), y), T)
    found["two classes"] = outputs(SVC(**EXACT).fit(X, np.where(y > 1, "b", "a")), T)
    precomputed = SVC(**EXACT, kernel="precomputed", C=0.1).fit(X @ X.T, y)
    found["precomputed"] = outputs(precomputed, T @ X.T)
    blend = SVC(**EXACT, decoder="blend").fit(X, y)
    found["with_decoder"] = outputs(blend.with_decoder("softmax"), T)
    coded = CodedClassifier(GaussianNB(), decoder="blend").fit(X, y, weights)
    found["coded"] = outputs(coded, T)
    found["coded with_decoder"] = outputs(coded.with_decoder("coupling"), T)
    return found


def searches(folder):
    (X, y), (T, _) = rows(), rows(9, seed=1)
    arguments = {f"cv {cv}": {"cv": cv} for cv in ("auto", "span", "validation", 3)}
    arguments |= {name: {"scope": name, "cv": 3} for name in ("local", "per-machine", "mixture")}
    arguments["bound"] = {"cv": "bound"}
    found = {}
    for name, own in arguments.items():
        tuned = TunedSVC(SVC(tol=1e-7), [0.3, 1], [0.05, 0.4], **own).fit(X, y)
        results = {key: item for key, item in tuned.cv_results_.items() if "time" not in key}
        found[name] = outputs(tuned, T) | results
    return found


def rules(folder):
    (X, y), (V, truth), (T, _) = rows(), rows(300, seed=2), rows(9, seed=1)
    costs = 1 - np.eye(3) + 3 * np.eye(3, k=1)
    arguments = {
        "threshold": {"threshold": {0: 0.6, 1: 0.9, 2: 0.8}},
        "max_error": {"max_error": 0.04},
        "max_reject": {"max_reject": 0.2, "per_class": True, "novelty": 0.05},
        "costs": {"reject_cost": 0.2, "costs": costs, "priors": [0.5, 0.3, 0.2]},
        "guarantee": {"max_error": 0.2, "guarantee": 0.8, "calibration_size": 0.3},
    }
    frozen, found = FrozenEstimator(SVC(**EXACT).fit(X, y)), {}
    for name, own in arguments.items():
        found[name] = outputs(RejectClassifier(SVC(**EXACT), **own).fit(X, y), T)
        found[f"frozen {name}"] = outputs(RejectClassifier(frozen, **own).fit(V, truth), T)
    found["foreign"] = outputs(RejectClassifier(GaussianNB(), max_error=0.04).fit(X, y), T)
    frame, pipeline = table(), make_pipeline(TablePreparer(), SVC(**EXACT))
    gate = RejectClassifier(pipeline, max_reject=0.2, novelty=0.05).fit(frame, frame["kind"])
    found["pipeline"] = outputs(gate, table(9, seed=1))
    return found


def tools(folder):
    (X, y), (T, truth) = rows(60), rows(90, seed=1)
    svc = SVC(**EXACT, bias="kernel", cv="span", decoder="wu-lin-weng").fit(X, y)
    proba, frame = svc.predict_proba(T), table()
    libsvm.write_model(svc, folder / "exported")
    frame.to_csv(folder / "table.csv", sep=";", decimal=",", index=False)
    methods = ("exact", "span", "bound")
    return {
        **{name: selection.leave_one_out_margins(svc, X, y, name) for name in methods},
        "binary_bounds": selection.binary_bounds(svc, X, y),
        "curve": metrics.error_reject_curve(truth, proba).area,
        "bins": metrics.reliability_bins(truth, proba, n_bins=4),
        "libsvm": outputs(libsvm.read_model(folder / "exported"), T),
        "read_table": suresvm.read_table(folder / "table.csv", text=["mass"])[:8],
        "TablePreparer": TablePreparer(target="kind", categorical=["site"]).fit_transform(frame),
        "ConcavityContour": ConcavityContour().transform(load_digits().images[:5]),
    }


def deployments(folder):
    onnxruntime = pytest.importorskip("onnxruntime")
    frame, new = table(), table(6, seed=1)
    pipeline = make_pipeline(TablePreparer(), SVC(**EXACT))
    gate = RejectClassifier(pipeline, 0.8).fit(frame, frame["kind"])
    suresvm.save(gate, folder / "gate.svm")
    suresvm.export(gate, folder / "gate.onnx")
    runtime = onnxruntime.InferenceSession(folder / "gate.onnx")
    columns = {one.name: new[[one.name]].to_numpy() for one in runtime.get_inputs()}
    names = [one.name for one in runtime.get_outputs()]
    new.to_json(folder / "new.jsonl", orient="records", lines=True)
    with chdir(folder):
        run(["predict", "gate.svm", "new.jsonl", "-o", "answers.jsonl"])
    digits = load_digits(return_X_y=True)
    cascade = CascadeClassifier(SVC(C=10), max_disagreement=0.005).fit(*digits)
    return {
        "record": gate.decide(new.iloc[0].to_dict()).to_records(),
        "served": gate.for_serving().predict(new),
        "onnx inputs": list(columns),
        "onnx outputs": dict(zip(names, runtime.run(None, columns), strict=True)),
        "onnx metadata": dict(sorted(runtime.get_modelmeta().custom_metadata_map.items())),
        "json lines": list(map(json.loads, (folder / "answers.jsonl").read_text().splitlines())),
        "cascade": [cascade.reason_, cascade.predict(digits[0][10:18])],
    }


def reviews(folder):
    frame, new = table(), table(9, seed=1)
    frame.loc[7, "kind"] = "ash"
    pipeline = make_pipeline(TablePreparer(), SVC(**EXACT))
    gate = RejectClassifier(pipeline, 0.8).fit(frame, frame["kind"])
    why = review.explain(gate, new[:1], top=2)
    spoilt = new.assign(mass=new.mass.mask(new.index == 1, 1e6))
    spoilt.loc[2, ["length", "width", "site"]] = None
    return {
        "reasons": gate.decide(spoilt).reason,
        "candidates": gate.candidates(new, 0.98),
        "audit": [own[:2] for own in review.audit(frame, frame["kind"], pipeline)],
        "explain": [why.prediction, why.rival, why.supporting, why.opposing],
    }


def refusals(folder):
    X, y = rows(30)
    calls = {
        "kernel": lambda: SVC(kernel="cosine").fit(X, y),
        "C": lambda: SVC(C=-1).fit(X, y),
        "cv": lambda: SVC(cv="loo").fit(X, y),
        "gamma": lambda: SVC(gamma=[1, 2]).fit(X, y),
        "decoder": lambda: SVC(code="ova", decoder="coupling").fit(X, y),
        "square": lambda: SVC(kernel="precomputed").fit(X, y),
        "one class": lambda: SVC().fit(X, 0 * y),
        "NaN": lambda: SVC().fit(np.where(X > 3, np.nan, X), y),
        "span of groups": lambda: SVC(cv="span").fit(X, y, groups=y),
        "scope": lambda: TunedSVC(scope="wide").fit(X, y),
        "scoring": lambda: TunedSVC(cv="bound", scoring="log_loss").fit(X, y),
        "two aims": lambda: RejectClassifier(SVC(), 0.5, max_error=0.1).fit(X, y),
        "novelty": lambda: RejectClassifier(GaussianNB(), novelty=0.1).fit(X, y),
        "save": lambda: suresvm.save(SVC(kernel=lambda a, b: a @ b.T).fit(X, y), folder / "m"),
    }
    found = {}
    for name, call in calls.items():
        try:
            call()
        except (ValueError, TypeError) as error:
            found[name] = f"{type(error).__name__}: {error}"
    return found


_SETTINGS = "--C 1 --gamma 2"
_COMMANDS = (
    f"train train.csv -o plain.svm {_SETTINGS} --test test.csv",
    f"train train.csv -o gate.svm {_SETTINGS} --max-reject 0.2 --novelty 0.05 --drop depth",
    "train train.csv -o tuned.svm --C 0.3,1 --gamma 0.5,2 --cv 3 --test 0.25",
    f"train bare.tsv.gz -o bare.svm {_SETTINGS} --target 1",
    f"train train.xlsx -o book.svm {_SETTINGS} --group site --cv 2",
    "train train.txt -o sparse.svm --kernel linear --C 1 --test test.txt",
    "train digits -o digits.svm --C 1 --gamma 0.1 --cv 3 --features concavity-contour",
    *(f"inspect {name}.svm" for name in ("plain", "gate", "tuned", "digits")),
    *(f"predict plain.svm few.{kind}" for kind in ("csv", "parquet", "arff")),
    "predict gate.svm few.csv --id kind",
    "predict bare.svm few.tsv",
    "predict digits.svm digits/1",
    "evaluate gate.svm test.csv",
    "evaluate plain.svm test.csv --json",
    "threshold plain.svm test.csv -o strict.svm --max-error 0.05 --per-class",
    f"compare train.csv {_SETTINGS} --test test.csv --json",
    "svm-scale -l 0 few.txt",
    "svm-train -q -e 1e-7 -b 1 train.txt libsvm.model",
    "svm-predict -b 1 test.txt libsvm.model libsvm.out",
    "svm-train -e 1e-7 -t 0 -v 3 train.txt",
    "train train.csv -o none.svm --target height",
    "train train.csv -o none.svm --kernel precomputed",
    "predict plain.svm few.tsv",
    "evaluate plain.svm digits",
    "inspect train.csv",
)


def commands(folder):
    _write_data(folder)
    found = {}
    for command in _COMMANDS:
        out, err = io.StringIO(), io.StringIO()
        with chdir(folder), redirect_stdout(out), redirect_stderr(err):
            status = run(command.split())
        # Times vary, and lines that later releases added are no break.
        varying = r"training time|\s*\"seconds\"|Compiling|[\w ]+:.* \d+ s$|because|warning  "
        varying += r"|columns? \d|Warning: None of"
        varying += r"|held-out |(test )?(baseline error|balanced accuracy|by class) |  '"
        added_keys = r'(?ms)^  "baseline_error_rate".*?(?=^  "reject_rate")'
        added_closing = r"(?m)^\nIn plain words:\n(?:(?:  .*)?\n)+"
        lines = re.sub(added_keys, "", out.getvalue()).splitlines()
        lines += re.sub(added_closing, "", err.getvalue()).splitlines()
        found[command] = [status, *(line for line in lines if not re.match(varying, line))]
    return found


def _write_data(folder: Path):
    frames = {"train": table(), "test": table(150, seed=1), "few": table(6, seed=2)}
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
        X, y = rows(len(frame), seed=len(name))
        dump_svmlight_file(X.round(3), y + 1, str(folder / f"{name}.txt"), zero_based=False)
    train, few = frames["train"], frames["few"]
    train.to_excel(folder / "train.xlsx", index=False)
    few.to_parquet(folder / "few.parquet")
    bare = {"sep": "\t", "header": False, "index": False}
    text = train[["kind", "length", "depth"]].to_csv(**bare)
    (folder / "bare.tsv.gz").write_bytes(gzip.compress(text.encode()))
    few[["length", "depth"]].to_csv(folder / "few.tsv", **bare)
    kinds = ["string", *["numeric"] * 4, "{north,Zürich,07,east}", "{ash,elm,oak}"]
    header = [f"@attribute {name} {kind}" for name, kind in zip(few, kinds, strict=True)]
    body = few.to_csv(header=False, index=False, na_rep="?")
    (folder / "few.arff").write_text("\n".join(["@relation r", *header, "@data", body]), "utf-8")
    digits = load_digits(n_class=3)
    for k, (image, digit) in enumerate(zip(digits.images[:30], digits.target, strict=False)):
        (folder / "digits" / str(digit)).mkdir(parents=True, exist_ok=True)
        Image.fromarray((15 * image).astype(np.uint8)).save(folder / f"digits/{digit}/{k}.png")


PROGRAMS = (fits, searches, rules, tools, deployments, reviews, refusals, commands)
