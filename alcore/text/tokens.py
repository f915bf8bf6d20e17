"""Whether given tokens are like those that a `Tagger` cuts from raw text."""

import re

from alcore.data.texts import Texts, Tokenizer, tokenize

SAMPLE = 3000  # words, about
_ATTACHED = re.compile(r"[^\W\d]{2}[,;:!?]$|[a-z]{4}\.$")


def check_tokens(texts: Texts, tokenizer: Tokenizer, *, fields: bool) -> None:
    """Refuse tokens that were cut in another way: the tagger would fail on them without an error.

    Those of a curated corpus pass, though they keep "U.S." and "well-known" whole.
    """
    words: list[str] = []
    own: list[str] = []
    for i in range(0, len(texts), sum(map(len, texts.tokens)) // SAMPLE + 1):
        words += texts.tokens[i]
        own += [texts.text[i][a:b] for a, b in tokenize(texts.text[i], tokenizer, limited=False)]
    known = set(own)
    attached = [word for word in words if word not in known and _ATTACHED.search(word)]
    n_apart = words.count(",") + words.count(".")
    if len(attached) > max(0.02 * len(words), min(n_apart, 20), 2):
        fault = f"tokens such as {attached[0]!r:.40} keep their punctuation"
    elif not 0.95 * len(words) - 20 < len(own) < 2 * len(words) + 100:
        fault = f"text that has {len(words):,} tokens here has {len(own):,} in extract"
    else:
        return
    name = repr(tokenizer) if isinstance(tokenizer, str) else "tagger.tokenizer"
    way_out = f"Read the text with alcore.read(..., tokenizer={name})"
    if fields or not attached:
        way_out += ", or give the Tagger the tokenizer that cut it, such as tokenizer='whitespace'"
    raise ValueError(f"X is not cut as the Tagger cuts text: {fault}. {way_out}")
