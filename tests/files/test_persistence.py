import errno
import io
import json
import os
import tracemalloc
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import blobs, gram
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from suresvm import SVC, load, save
from suresvm.decoders import BY_NAME
from suresvm.modelfile import FORMAT, read_model


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.svm"


def reloaded(estimator, path):
    save(estimator, path)
    return load(path)


@pytest.mark.parametrize("decoder", BY_NAME)
@pytest.mark.parametrize("classes", [2, 4])
def test_a_loaded_model_equals_the_saved_one(path, decoder, classes):
    X, y = blobs(classes=classes)
    svc = SVC(C=3, decoder=decoder, class_weight={0: 2}).fit(X, y)
    loaded = reloaded(svc, path)
    np.testing.assert_array_equal(loaded.predict_proba(X), svc.predict_proba(X))
    assert loaded.get_params() == svc.get_params()
    for name in ("support_", "dual_coef_", "intercept_", "code_", "n_iter_", "n_features_in_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(svc, name))
    assert not hasattr(loaded, "held_out_proba_")


@pytest.mark.parametrize(
    "labels",
    [[3, -1, 7], ["b", "Zürich", "007"], np.array(["a", "b", "c"], object), [1.0, 2.0, 5.0]],
)
def test_labels_keep_their_type(path, labels):
    X, y = blobs()
    svc = SVC().fit(X, np.asarray(labels)[y])
    np.testing.assert_array_equal(reloaded(svc, path).predict(X), svc.predict(X), strict=True)


@pytest.mark.parametrize(
    ("arguments", "convert"),
    [
        ({"kernel": "poly", "coef0": 1}, sparse.csr_matrix),
        ({"kernel": "precomputed"}, lambda X: gram(X, X)),
        ({"probability": False}, np.float32),
        ({"cv": KFold(3), "random_state": np.random.RandomState(0)}, np.asarray),
    ],
)
def test_other_kinds_of_model(path, arguments, convert):
    X, y = blobs()
    svc = SVC(**arguments).fit(convert(X), y)
    expected = svc.decision_function(convert(X))
    np.testing.assert_array_equal(reloaded(svc, path).decision_function(convert(X)), expected)


@pytest.mark.parametrize(
    "scaler",
    [
        *(StandardScaler(), StandardScaler(with_mean=False), StandardScaler(with_std=False)),
        *(MinMaxScaler((-1, 2), clip=True), MaxAbsScaler(), "passthrough"),
    ],
)
def test_pipelines_predict_alike_with_and_without_scikit_learn(path, scaler):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    pipeline = make_pipeline(scaler, SVC()).fit(frame, y)
    expected = pipeline.predict_proba(2 * frame)
    np.testing.assert_array_equal(reloaded(pipeline, path).predict_proba(2 * frame), expected)
    model = read_model(path).model
    light = np.exp(model.log_proba(model.prepare(2 * frame[list("dcba")])))
    np.testing.assert_allclose(light, expected, atol=1e-12)


def test_what_cannot_be_saved_is_refused_by_name(path):
    X, y = blobs()
    with pytest.raises(TypeError, match="PCA"):
        save(make_pipeline(PCA(), SVC()).fit(X, y), path)
    with pytest.raises(TypeError, match="callable kernel"):
        save(SVC(kernel=gram).fit(X, y), path)
    with pytest.raises(NotFittedError):
        save(SVC(), path)
    assert not list(path.parent.iterdir())


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    path.write_text("old")

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model\.svm"):
        save(SVC().fit(*blobs()), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.svm"
    X, y = blobs(40)
    save(make_pipeline(MaxAbsScaler(), SVC()).fit(sparse.csr_array(X), y), path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def works_or_is_refused(path):
    try:
        estimator = load(path)
    except ValueError as error:
        return str(path) in str(error)
    model = read_model(path).model
    try:
        return len(model.answer(model.prepare(blobs(5)[0])).chosen) == 5 and hasattr(
            estimator, "predict"
        )
    except ValueError as error:
        return "not finite" in str(error)


def test_foreign_truncated_and_newer_files_are_told_apart(path, members):
    whole = write(path, members).read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="damaged or truncated"):
        load(path)
    path.write_bytes(b"\x80\x04pickle")
    with pytest.raises(ValueError, match="not a suresvm model"):
        load(path)
    with pytest.raises(ValueError, match="not a suresvm model"):
        load(write(path, {"other.txt": b"x"}))
    newer = json.dumps({**json.loads(members["model.json"]), "version": FORMAT + 1})
    with pytest.raises(ValueError, match=rf"format {FORMAT + 1}.*Upgrade suresvm"):
        load(write(path, {**members, "model.json": newer}))


def test_a_long_key_is_not_paid_for_again_at_each_level_below_it(path, members):
    manifest = json.loads(members["model.json"])
    nested = json.loads("[" * 100 + "]" * 100)
    manifest["estimator"]["fields"]["attributes"]["items"].append(["k" * 100_000, nested])
    write(path, members | {"model.json": json.dumps(manifest).encode()})
    tracemalloc.start()
    with suppress(ValueError):
        read_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 << 20


def test_an_array_that_lies_about_its_size_or_holds_a_pickle_is_refused(path, members):
    for header in ({"descr": "<f8", "shape": (10**12,)}, {"descr": "|O", "shape": (1,)}):
        content = io.BytesIO()
        np.lib.format.write_array_header_1_0(content, {**header, "fortran_order": False})
        with pytest.raises(ValueError, match="does not hold what its header says"):
            load(write(path, {**members, "0.npy": content.getvalue() + bytes(8)}))


@given(data=st.data())
def test_damaged_bytes_give_only_clear_errors(path, members, data):
    content = bytearray(write(path, members).read_bytes())
    for _ in range(3):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    assert works_or_is_refused(path)


def test_any_changed_field_gives_a_clear_error_or_a_working_model(path, members):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    manifest = json.loads(members["model.json"])
    for node, key in list(places(manifest["model"])):
        original = node[key]
        for node[key] in (None, -1, 10**12, "os.system", []):
            changed = {**members, "model.json": json.dumps(manifest)}
            assert works_or_is_refused(write(path, changed)), (key, node[key])
        node[key] = original


def test_any_changed_array_gives_a_clear_error_or_a_working_model(path, members):
    for name in set(members) - {"model.json"}:
        array = np.load(io.BytesIO(members[name]))
        changes = (array[:-1], array[None], -array, array.astype(int) + 10**6, array * np.nan)
        for changed in (*changes, array.astype(str)):
            content = io.BytesIO()
            np.save(content, changed)
            assert works_or_is_refused(write(path, {**members, name: content.getvalue()})), name
