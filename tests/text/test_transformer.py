"""Tiny models of several families, with random weights."""

from pathlib import Path

import numpy as np
import pytest

import alcore as al
from alcore.text import pretrained

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

FIXTURES = Path(__file__).parents[1] / "fixtures"
X = [text.split() for text in ("Ada Lovelace was born .", "The first letter was from Ada .")]
Y = [["B-PER", "I-PER", "O", "O", "O"], ["O", "O", "O", "O", "O", "B-PER", "O"]]
CUTS = {
    "bert": tokenizers.pre_tokenizers.BertPreTokenizer(),
    "roberta": tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=True),
    "modernbert": tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False),
    "sentencepiece": tokenizers.pre_tokenizers.Metaspace(),
    "nowhere": None,
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "cache_folder", lambda: tmp_path)


def saved(folder, family, cuts, **settings):
    """A model of six layers and its tokenizer, which are also in the folder."""
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = CUTS[cuts]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=50, show_progress=False)
    backend.train_from_iterator(map(" ".join, X), trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=51, pad_token_id=50, num_hidden_layers=6, **sizes, **settings
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def vectors(folder, sentences, recipe=pretrained.RECIPE):
    kind = str(folder), pretrained.find_revision(str(folder)), recipe
    return dict(pretrained.word_vectors(*kind, sentences, cache=True))


@pytest.mark.parametrize(
    ("family", "cuts", "settings"),
    [
        ("bert", "bert", {}),
        ("convbert", "bert", {"embedding_size": 16}),  # padding would reach its words
        ("roberta", "roberta", {}),
        ("longformer", "roberta", {"attention_window": [16] * 6}),
        ("xlm-roberta", "sentencepiece", {}),
        ("modernbert", "modernbert", {}),
    ],
)
def test_a_word_has_the_pieces_of_the_running_text(tmp_path, family, cuts, settings):
    model, tokenizer = saved(tmp_path / "encoder", family, cuts, **settings)
    found = vectors(tmp_path / "encoder", X)
    for i, words in enumerate(X):
        pieces = tokenizer(" ".join(words), return_tensors="pt")
        with torch.no_grad():
            layers = list(model(pieces["input_ids"], output_hidden_states=True).hidden_states[2:6])
            if family == "modernbert":  # it normalises the last layer that is run
                layers[-1] = model.final_norm(layers[-1])
        states, owners = np.mean(layers, axis=0)[0], np.array(pieces.word_ids())
        expected = [states[owners == j].mean(axis=0) for j in range(len(words))]
        np.testing.assert_allclose(found[i], expected, rtol=6e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("family", "cuts", "settings", "message"),
    [
        ("gpt2", "roberta", {}, "no word sees what follows; take an encoder"),
        ("llama", "sentencepiece", {}, "no word sees what follows"),
        ("bert", "bert", {"is_decoder": True}, "no word sees what follows"),
        ("bert", "nowhere", {}, "pieces that reach over several words"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(tmp_path, family, cuts, settings, message):
    saved(tmp_path / "encoder", family, cuts, **settings)
    with pytest.raises(OSError, match=message):
        al.Tagger(["PER"], encoder=tmp_path / "encoder").fit(X, Y)
    assert len(vectors(tmp_path / "encoder", X, recipe=2)) == 2  # for a tagger that has it already


def test_weights_that_give_nan_are_refused(tmp_path):
    model, _ = saved(tmp_path / "encoder", "bert", "bert")
    model.embeddings.LayerNorm.bias.data[0] = np.nan
    model.save_pretrained(tmp_path / "encoder")
    with pytest.raises(ValueError, match="gives NaN"):
        al.Tagger(["PER"], encoder=tmp_path / "encoder").fit(X, Y)


def test_a_tagger_that_read_words_without_spaces_keeps_its_pieces(tmp_path):
    folder = FIXTURES / "encoder"
    new = al.Tagger(["PER"], encoder=folder).fit(X, Y)
    old = al.load_model(FIXTURES / "model-v2-encoder.alcore").set_params(encoder=folder)
    al.save_model(old, tmp_path / "again")
    for tagger in old, al.load_model(tmp_path / "again"):
        ((span,),) = tagger.extract(["The letter was from Lovelace Ada ."])
        assert (span.text, span.confidence) == ("Ada", pytest.approx(0.8097, abs=0.002))  # as saved
    codes = old.encoder_.encode(X).codes
    assert np.array_equal(old.continued().fit(X, Y).encoder_.encode(X).codes, codes)
    assert np.array_equal(old.encoder_.encode(X, cache=False).codes, codes)
    assert not np.array_equal(new.encoder_.encode(X).codes, codes)
    al.save_model(new, tmp_path / "new")
    assert al.load_model(tmp_path / "new").extract(["Ada was"]) == new.extract(["Ada was"])
