"""Embeddings by a real encoder, which the first run downloads."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from suresvm import AutoClassifier, load, save
from suresvm.features import TablePreparer

NAME = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def library():
    return pytest.importorskip("sentence_transformers")


@pytest.fixture(scope="module")
def encoder(library):
    return library.SentenceTransformer(NAME, device="cpu")


@pytest.fixture(scope="module")
def queries(real_data, library):
    """Eight examples each of 15 intents, their test rows, and some unknown queries."""
    train, test, unknown = (
        pd.read_csv(real_data / f"clinc-{part}.csv") for part in ("train", "test", "unknown")
    )
    intents = np.unique(train["class"])[::10]
    train, test = (own[own["class"].isin(intents)] for own in (train, test))
    return train.groupby("class").sample(8, random_state=0), test[::3], unknown[::20]


@pytest.fixture(scope="module")
def model(queries):
    return AutoClassifier(target="class", text_model=NAME, max_error=0.1).fit(queries[0])


@pytest.fixture
def downloads(library, monkeypatch):
    """The names that were asked for with the network allowed. Nothing is fetched."""
    asked, real = [], library.SentenceTransformer

    def offline(name, **options):
        assert options["trust_remote_code"] is False
        asked.extend([] if options["local_files_only"] else [name])
        return real(name, **options | {"local_files_only": True})

    monkeypatch.setattr(library, "SentenceTransformer", offline)
    return asked


def test_the_features_are_the_librarys_embedding_and_then_the_words(queries, encoder):
    texts = [*queries[0].text, "", None]
    features = TablePreparer(text_model=NAME).fit_transform(pd.Series(texts)).toarray()
    np.testing.assert_allclose(features[:-2, :384], encoder.encode(texts[:-2]), atol=1e-5)
    words = TablePreparer().fit_transform(pd.Series(texts)).toarray()
    np.testing.assert_array_equal(features[:, 384:], words)
    assert not features[-2:].any()


def test_it_beats_the_words_and_rejects_unknown_queries(queries, model):
    train, test, unknown = queries
    of_words = AutoClassifier(target="class").fit(train)
    assert 1 - model.score(test) < 0.5 * (1 - of_words.score(test))
    assert model.accept(test).mean() > 0.85
    assert np.mean([model.accept([text]) for text in unknown.text]) < 0.3
    assert pickle.loads(pickle.dumps(model)).predict(test).tolist() == model.predict(test).tolist()


def test_rewordings_do_not_make_new_texts_novel(queries):
    train, test, _ = queries
    reworded = pd.concat([train, train.assign(text=train.text + " please")])
    model = AutoClassifier(target="class", text_model=NAME, max_error=0.1)
    assert model.fit(reworded).accept(test).mean() > 0.85


@pytest.mark.parametrize("test", [None, 0.3])
def test_rewordings_are_held_out_together_and_texts_that_are_only_alike_are_not(queries, test):
    train = queries[0]
    reworded = pd.concat([train, train.assign(text=train.text + " please")])
    model = AutoClassifier(target="class", C=10, gamma=0.5, test=test)
    groups = [*range(len(train))] * 2
    named = clone(model).fit(reworded, groups=groups).metrics_["log_loss"]
    assert model.fit(reworded).metrics_["log_loss"] == pytest.approx(named, rel=0.35)
    units = model.fit(train).estimator_[-1].held_out_rows_.units
    assert len(set(units)) == len(units)


def test_rewordings_do_not_hide_that_rows_are_of_few_customers(queries):
    texts, random = queries[0].text[:240], np.random.default_rng(0)
    customers = random.permutation(len(texts)) % 40
    table = pd.DataFrame({"text": texts, "customer_id": [f"c{own}" for own in customers]})
    table["class"] = random.permutation(40)[customers] % 2
    reworded = pd.concat([table, table.assign(text=table.text + " please")])
    model = AutoClassifier(target="class", C=10, gamma=0.5).fit(reworded)
    assert model.metrics_["error_rate"] > 0.3  # nothing tells a new customer's class


def test_a_text_needs_no_word_of_training(model):
    decision = model.decide(["thermostat", ""])
    assert "no known word" not in decision.reason[0]
    assert decision.reason[1].startswith("missing")


def test_the_embedding_counts_beside_many_other_columns(queries):
    train, test, _ = queries
    random, tables = np.random.default_rng(0), []
    for own in (train, test):
        numbers = pd.DataFrame(random.normal(size=(len(own), 12))).add_prefix("x")
        is_early, is_high = own["class"].to_numpy() < "j", numbers.x0 > 0
        tables.append(numbers.assign(text=own.text.to_numpy(), y=is_early * 2 + is_high))
    model = AutoClassifier(target="y", text_model=NAME).fit(tables[0])
    members = {own["name"]: own["log_loss"] for own in model.estimator_[-1].members_}
    assert members["embedding and columns"] < 0.7 * members["embedding"]
    assert model.score(tables[1]) > AutoClassifier(target="y").fit(tables[0]).score(tables[1]) > 0.6


def test_a_file_names_its_encoder_and_knows_a_changed_one(queries, encoder, cli):
    train, test, _ = queries
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    encoder.save("encoder")
    cli("train train.csv -o model.svm --text-model encoder")
    assert Path("model.svm").stat().st_size < 3e6
    expected = cli("predict model.svm test.csv").frame()
    assert "training rows" in cli("evaluate model.svm train.csv").err

    shutil.move("encoder", "moved")
    assert cli("predict model.svm test.csv", check=False).fails_with("not on this computer")
    for text_model in ("moved", NAME):
        answers = cli(f"predict model.svm test.csv --text-model {text_model}").frame()
        np.testing.assert_allclose(answers.confidence, expected.confidence, atol=1e-4)
    cli("threshold model.svm test.csv -o new.svm --threshold 0.5 --text-model moved")
    assert load("new.svm").score(test) > 0.8

    changed = type(encoder)("moved", device="cpu")
    list(changed.parameters())[20].data += 0.01
    changed.save("moved")
    assert cli("predict new.svm test.csv", check=False).fails_with("is not the one")


def test_only_a_name_that_the_user_gives_is_downloaded(model, downloads):
    other = pickle.loads(pickle.dumps(model))
    vars(other.estimator_[0].table_encoding_.columns[0])["text_model"] = "absent/encoder"
    save(other, "model.svm")
    with pytest.raises(ValueError, match="--text-model"):
        load("model.svm").predict(["hello"])
    assert downloads == []
    with pytest.raises(ValueError, match="Cannot load the text model 'absent/encoder'"):
        load("model.svm", text_model="absent/encoder")
    assert downloads == ["absent/encoder"]


def test_code_in_a_models_folder_is_not_run(queries, encoder):
    encoder.save("encoder")
    modules = json.loads(Path("encoder/modules.json").read_text())
    modules[1]["type"] = "own_pooling.Pooling"
    Path("encoder/modules.json").write_text(json.dumps(modules))
    Path("encoder/own_pooling.py").write_text("open('ran', 'w').close()\nclass Pooling: ...\n")
    with pytest.raises(ValueError, match="Cannot load"):
        TablePreparer(text_model="encoder").fit(queries[0].text)
    assert not Path("ran").exists()


def test_a_text_model_that_nothing_reads_is_said_to_be_so(iris, cli):
    assert "has no effect" in cli(f"train iris.csv -o model.svm --C 1 --text-model {NAME}").err
    assert cli(f"predict model.svm iris.csv --text-model {NAME}", check=False).fails_with(
        "takes no"
    )
