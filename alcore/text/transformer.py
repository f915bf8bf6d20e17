"""A frozen transformer as a function from sentences to a vector for each word."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
import transformers

# The share of the depth between which layers are averaged. The last ones serve the task of
# pretraining, so they are not run.
SHALLOWEST, DEEPEST = 1 / 3, 5 / 6
LONGEST = 512  # pieces in a window; attention is quadratic, and a word needs no more context
BATCH = {"cpu": 1024, "cuda": 16_384, "mps": 4096}  # pieces
_SAMPLE = ["The", "first", "letter", "was", "from", "Ada", "Lovelace", "."]


class Transformer:
    """A model of the hub or of a folder. Code that comes with a model is never run.

    Recipe 2 serves the taggers that were trained with it. It takes any model, and its tokenizer may
    read the words without the spaces between them.
    """

    def __init__(self, source: str, revision: str | None, recipe: int, precision: str) -> None:
        options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        with quiet():
            config = transformers.AutoConfig.from_pretrained(source, **options)
            if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
                raise ValueError(f"a {config.model_type} model is not a text encoder like BERT")
            self.first = round(SHALLOWEST * config.num_hidden_layers)
            _keep_layers(config, max(round(DEEPEST * config.num_hidden_layers), 1))
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                source, add_prefix_space=True, **options
            )
            model, report = transformers.AutoModel.from_pretrained(
                source, config=config, dtype=precision, output_loading_info=True, **options
            )
        # transformers makes up what is missing, and the vectors would be noise.
        if lacking := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"its weights lack {lacking[0]}")
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer files")
        if not self.tokenizer.is_fast:
            raise ValueError("its tokenizer cannot tell which word a piece belongs to")
        self.device = best_device()
        self.model = model.to(self.device).eval()
        positions = getattr(config, "max_position_embeddings", LONGEST) - 2  # RoBERTa reserves two
        self.window = min(self.tokenizer.model_max_length, positions, LONGEST)
        self.width = config.hidden_size
        self.shortest = np.max(getattr(config, "attention_window", 1))  # a Longformer pads to it
        self.space = ""
        if recipe > 2:
            self._check_looks_ahead()
            self.space = self._space()

    def vectors(self, sentences: Sequence[Sequence[str]]) -> Iterator[dict[int, np.ndarray]]:
        """For each batch, the sentences that it completes, by index: `[word, dimension]`.

        A word's vector is the mean of its pieces'. A sentence beyond the model's limit is read in
        windows that overlap, and a piece counts for less near a cut, where it lacks context.
        """
        windows = self.tokenizer(
            [_spaced(words, self.space) for words in sentences],
            is_split_into_words=True,
            split_special_tokens=True,
            truncation=True,
            max_length=self.window,
            stride=self.window // 4,
            return_overflowing_tokens=True,
        )
        pieces, owners = windows["input_ids"], windows["overflow_to_sample_mapping"]
        n_windows = np.bincount(owners)
        left = n_windows.copy()
        sums: dict[int, np.ndarray] = {}  # the last column adds up the weights
        for batch in self._batches(list(map(len, pieces))):
            done = {}
            for w, states in zip(batch, self._states([pieces[w] for w in batch]), strict=True):
                i, words = owners[w], np.array(windows.word_ids(w), dtype=float)
                places = np.flatnonzero(~np.isnan(words))  # the special pieces have no word
                weights = np.minimum(places + 1, len(words) - places) ** int(n_windows[i] > 1)
                if i not in sums:
                    sums[i] = np.zeros((len(sentences[i]), self.width + 1), np.float32)
                rows = np.column_stack([states[places], np.ones(len(places))]) * weights[:, None]
                found, starts = np.unique(words[places].astype(int), return_index=True)
                sums[i][found] += np.add.reduceat(rows, starts)
                left[i] -= 1
                if not left[i]:
                    total = sums.pop(i)
                    done[i] = total[:, :-1] / np.maximum(total[:, -1:], 1)
            yield done

    def _check_looks_ahead(self) -> None:
        """By trial, since no setting tells it for every kind of model."""
        piece = len(self.tokenizer) // 2
        one, other = self._states([[piece] * 8, [piece] + [piece - 1] * 7])[:, 0]
        if np.linalg.norm(one - other) <= 1e-5 * np.linalg.norm(one):
            raise ValueError(
                "it is a causal model, in which no word sees what follows; take an encoder such as "
                "FacebookAI/roberta-base"
            )

    def _space(self) -> str:
        """What must stand before a word, for it to get the pieces that it has in running text."""
        running = self.tokenizer(" ".join(_SAMPLE))["input_ids"]
        for space in "", " ":
            apart = self.tokenizer(_spaced(_SAMPLE, space), is_split_into_words=True)
            if apart["input_ids"] == running:
                return space
        raise ValueError("its tokenizer has pieces that reach over several words")

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Indices in groups of one length, since padding changes the vectors of some models."""
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        for length, group in groupby(order, key=lengths.__getitem__):
            size = max(BATCH[self.device] // max(length, self.shortest), 1)
            while batch := list(islice(group, size)):
                yield batch

    def _states(self, pieces: list[list[int]]) -> np.ndarray:
        """`[window, piece, dimension]`: the mean of the middle layers."""
        ids = torch.tensor(pieces, device=self.device)
        with torch.no_grad():
            inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
            outputs = self.model(**inputs, output_hidden_states=True)
        return torch.stack(outputs.hidden_states[self.first :]).mean(dim=0).cpu().numpy()


def _keep_layers(config: Any, depth: int) -> None:
    """Cut the model, and each setting that has a value for every layer."""
    for name, value in list(vars(config).items()):
        if isinstance(value, list) and len(value) == config.num_hidden_layers:
            setattr(config, name, value[:depth])
    config.num_hidden_layers = depth


def _spaced(words: Sequence[str], space: str) -> list[str]:
    return [words[0], *(space + word for word in words[1:])]


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@contextmanager
def quiet() -> Iterator[None]:
    """Without transformers' report of the layers that were left out on purpose."""
    logging = transformers.utils.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
