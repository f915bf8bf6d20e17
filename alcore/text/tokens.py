"""Whether given tokens are like those that a `Tagger` cuts from raw text."""

import re

from alcore.data.texts import Texts, Tokenizer, tokenize

SAMPLE = 3000  # words, about
_WORD = re.compile(r"\w")
_ATTACHED = re.compile(r"[^\W\d]{2}[,;:!?]$|[a-z]{4}\.$")


def check_tokens(texts: Texts, tokenizer: Tokenizer, *, is_training: bool) -> None:
    """Refuse tokens that were cut in another way: the tagger would fail on them without an error.

    Those of a curated corpus pass, though they keep "U.S." and "well-known" whole. One address can
    be dozens of tokens, so only the training data is large enough to compare their number.
    """
    words: list[str] = []
    own: list[str] = []
    for i in range(0, len(texts), sum(map(len, texts.tokens)) // SAMPLE + 1):
        words += texts.tokens[i]
        own += [texts.text[i][a:b] for a, b in tokenize(texts.text[i], tokenizer, limited=False)]
    known = set(own)
    attached = [word for word in words if word not in known and _ATTACHED.search(word)]
    n_apart = words.count(",") + words.count(".")
    n_words, n_own = (sum(map(bool, map(_WORD.search, tokens))) for tokens in (words, own))
    if len(attached) > max(0.02 * len(words), min(n_apart, 20), 2):
        fault = f"tokens such as {attached[0]!r:.40} keep their punctuation"
    elif is_training and _n_attached(own) > 0.02 * len(own) + 2 and not _n_attached(words):
        fault = "its punctuation stands apart, and in extract it does not"
    elif is_training and not 0.95 * n_words - 20 < n_own < 2 * n_words + 100:
        fault = f"text that has {n_words:,} words here has {n_own:,} in extract"
    else:
        return
    name = repr(tokenizer) if isinstance(tokenizer, str) else "tagger.tokenizer"
    raise ValueError(
        f"X is not cut as the Tagger cuts text: {fault}. Read raw text with alcore.read(..., "
        f"tokenizer={name}), or give the Tagger the tokenizer that cut it, such as "
        "tokenizer='whitespace'"
    )


def _n_attached(tokens: list[str]) -> int:
    return sum(bool(_ATTACHED.search(token)) for token in tokens)
