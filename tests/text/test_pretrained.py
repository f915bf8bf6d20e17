"""The only tests that download a pretrained model: the smallest real one."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import alcore as al
from alcore.text import pretrained

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

NAME = "sentence-transformers/all-MiniLM-L6-v2"
X = [f"We flew to {city} on Monday .".split() for city in ("Paris", "Lima", "Oslo", "Rome")]
X += [f"We flew to {place} on Monday .".split() for place in ("work", "school", "safety", "bed")]
Y = [["O", "O", "O", label, "O", "O", "O"] for label in ["B-LOC"] * 4 + ["O"] * 4]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "cache_folder", lambda: tmp_path)


@pytest.fixture(scope="module")
def revision():
    return pretrained.find_revision(NAME)


@pytest.fixture
def loaded(revision):
    return pretrained._transformer(NAME, revision, pretrained.RECIPE)


def vectors(revision, sentences, cache=False):
    return dict(pretrained.word_vectors(NAME, revision, pretrained.RECIPE, sentences, cache=cache))


def test_a_vector_is_the_mean_of_a_words_pieces_in_the_middle_layers(revision):
    words = ["Histopathologic", "tests", "ended"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    with torch.no_grad():
        out = transformers.AutoModel.from_pretrained(NAME)(
            **tokenizer(" ".join(words), return_tensors="pt"), output_hidden_states=True
        )
    states = np.mean([layer[0].numpy() for layer in out.hidden_states[2:6]], axis=0)
    found = vectors(revision, [X[0] * 3, words, [], ["\u200b", "\ufffd"]])
    expected = [states[1:-3].mean(axis=0), states[-3], states[-2]]
    np.testing.assert_allclose(found[1], expected, rtol=6e-4, atol=1e-5)  # it is kept in 16 bits
    assert found.keys() == {0, 1, 3}
    assert np.isfinite(found[3]).all()


def test_windows_reach_every_word_of_a_long_text(revision, loaded, monkeypatch):
    text = [word for words in X for word in words]
    whole = vectors(revision, [text])[0].astype(float)
    monkeypatch.setattr(loaded, "window", 24)
    cut = vectors(revision, [text])[0].astype(float)
    cosines = (
        (whole * cut).sum(axis=1) / np.linalg.norm(whole, axis=1) / np.linalg.norm(cut, axis=1)
    )
    assert 0.5 < cosines.min() < 0.999


def test_an_interruption_loses_no_batch_and_nothing_is_encoded_twice(revision, loaded, monkeypatch):
    seen, states = [], loaded._states

    def interrupted(pieces):
        if len(seen) == 3 and not hasattr(interrupted, "once"):
            interrupted.once = True
            raise KeyboardInterrupt
        seen.extend(pieces)
        return states(pieces)

    monkeypatch.setattr(loaded, "_states", interrupted)
    monkeypatch.setattr("alcore.text.transformer.BATCH", {loaded.device: 1})
    with pytest.raises(KeyboardInterrupt):
        vectors(revision, X, cache=True)
    assert len(vectors(revision, X + X, cache=True)) == 2 * len(X)
    assert len(seen) == len(X)


@pytest.fixture
def cached(revision, tmp_path):
    """The file of a cache that holds `X`."""
    vectors(revision, X, cache=True)
    (path,) = (tmp_path / "vectors").iterdir()
    return path


@pytest.mark.parametrize(
    "change",
    ["data = x'ffff' || substr(data, 3)", "data = substr(data, 3)", "data = NULL", "checksum = 0"],
)
def test_a_damaged_row_is_encoded_again(revision, loaded, cached, monkeypatch, change):
    right = vectors(revision, X, cache=True)
    with closing(sqlite3.connect(cached)) as database, database:
        database.execute(f"UPDATE vectors SET {change} WHERE rowid = 3")
    seen, states = [], loaded._states
    monkeypatch.setattr(loaded, "_states", lambda pieces: seen.extend(pieces) or states(pieces))
    for _ in range(2):
        found = vectors(revision, X, cache=True)
        assert all(np.allclose(found[i], right[i], rtol=1e-3, atol=1e-5) for i in right)
    assert len(seen) == 1


@pytest.mark.parametrize("place", [0, 18, 100, 4096, 8192])
def test_a_damaged_file_is_made_again(revision, cached, monkeypatch, place):
    right = vectors(revision, X, cache=True)
    with cached.open("r+b") as file:
        file.seek(place)
        file.write(b"\xff\xff")
    vectors(revision, X, cache=True)
    monkeypatch.delattr(pretrained, "_transformer")
    found = vectors(revision, X, cache=True)
    assert all(np.allclose(found[i], right[i], rtol=1e-3, atol=1e-5) for i in right)


def test_another_precision_has_another_cache(revision, cached, monkeypatch):
    monkeypatch.setattr(pretrained, "PRECISION", "bfloat16")
    vectors(revision, X, cache=True)
    assert len(list(cached.parent.iterdir())) == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_the_cache_is_private(revision, cached):
    cached.parent.chmod(0o755)
    vectors(revision, X, cache=True)
    assert [path.stat().st_mode & 0o777 for path in (cached.parent, cached)] == [0o700, 0o600]


@pytest.mark.parametrize("encoder", [None, NAME])
def test_a_lone_surrogate_is_learnt_from_and_tagged(encoder, tmp_path):
    tagger = al.Tagger(["LOC"], encoder=encoder).fit([["\ud83d", *X[0][1:]], *X[1:]], Y)
    al.save_model(tagger, tmp_path / "m")
    ((span,),) = al.load_model(tmp_path / "m").extract(["\ud83d flew to Paris on Monday \udc80"])
    assert span[:4] == (10, 15, "LOC", "Paris")


def test_the_encoder_knows_unseen_names_and_a_file_keeps_it(revision, tmp_path):
    tagger = al.Tagger(["LOC"], encoder=NAME).fit([[w.lower() for w in row] for row in X], Y)
    al.save_model(tagger, tmp_path / "m")
    again = al.load_model(tmp_path / "m")
    found = again.extract(["we flew to madrid on monday.", "we flew to college on monday.", ""])
    assert [[span.text for span in spans] for spans in found] == [["madrid"], [], []]
    assert again.encoder_.revision == revision
    assert len(revision) == 40


@pytest.fixture
def folder(loaded, tmp_path):
    loaded.model.save_pretrained(tmp_path / "encoder")
    loaded.tokenizer.save_pretrained(tmp_path / "encoder")
    return tmp_path / "encoder"


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def test_a_folder_may_move_but_not_change(folder):
    tagger = al.Tagger(["LOC"], encoder=folder).fit(X, Y)
    assert tagger.predict(X) == Y
    folder = folder.rename(folder.with_name("moved"))
    assert tagger.set_params(encoder=folder).extract(["We flew to Paris on Monday."])[0]
    pretrained._transformer.cache_clear()
    edit_config(folder, layer_norm_eps=0.1)
    with pytest.raises(ValueError, match="not those that this tagger was trained with"):
        tagger.extract(["New text"])
    shutil.rmtree(folder)
    with pytest.raises(ValueError, match="does not exist"):
        tagger.fit(X, Y)


def test_a_tagger_is_built_on_from_another_working_folder(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    tagger = al.Tagger(["LOC"], encoder=folder.name).fit(X, Y)
    monkeypatch.chdir(folder)
    assert tagger.continued().fit([row[1:] for row in X], [row[1:] for row in Y]).predict(X) == Y


def test_missing_weights_are_not_made_up(folder):
    edit_config(folder, num_hidden_layers=12)
    with pytest.raises(OSError, match="its weights lack"):
        al.Tagger(["LOC"], encoder=folder).fit(X, Y)


def test_a_models_own_code_is_not_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    edit_config(folder, model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.M"})
    with pytest.raises(OSError, match="needs code of its own"):
        al.Tagger(["LOC"], encoder=folder).fit(X, Y)
    assert not (folder / "ran").exists()


def test_a_failed_download_names_its_cause(monkeypatch):
    def fail(*_):
        raise OSError("not in the cache") from ConnectionError("no route to the hub")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    with pytest.raises(OSError, match=r"'some/model'.*no route to the hub"):
        al.Tagger(["LOC"], encoder="some/model").fit(X, Y)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda _: None)
    with pytest.raises(ImportError, match=r"pip install 'alcore\[text\]'"):
        al.Tagger(["LOC"], encoder=NAME).fit(X, Y)
    assert al.Tagger(["LOC"]).fit(X, Y).predict(X) == Y
