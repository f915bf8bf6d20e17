"""Features of phrases: the spans of a sentence for a `Tree`, and the arguments of a predicate."""

from collections.abc import Sequence
from itertools import groupby

from alcore.data.brackets import Predicate, Sentence, Span, all_spans

_PASSIVE_AUXILIARIES = frozenset(
    {"be", "is", "am", "are", "was", "were", "been", "being", "'m", "'re", "get", "gets", "got"}
)


def span_features(tokens: Sequence[str], tags: Sequence[str] | None = None) -> list[list[str]]:
    """The names of the features of each span, in the order of a `Tree`'s variables.

    They are its length, the words and tags on both sides of its two ends, and an outline of the
    tags within. Without `tags`, a word's last two letters stand in.
    """
    if isinstance(tokens, str) or isinstance(tags, str):
        raise ValueError("tokens and tags must be lists of strings, not one string")
    if tags is not None and len(tags) != len(tokens):
        raise ValueError(f"there are {len(tokens)} tokens but {len(tags)} tags")
    words = [token.lower() for token in tokens]
    # Padded at the end, which negative positions reach too.
    w, p = [*words, "", ""], [*([word[-2:] for word in words] if tags is None else tags), "", ""]
    n, coarse = len(words), [tag[:1] for tag in p]

    def boundary(side: str, t: int) -> list[str]:
        seen = w[t - 1], w[t], p[t - 1], p[t], f"{p[t - 1]} {p[t]}"
        wider = f"{p[t - 2]} {p[t - 1]} {p[t]}", f"{p[t - 1]} {p[t]} {p[t + 1]}"
        return [f"{side}{j}={value}" for j, value in enumerate((*seen, *wider))]

    starts, stops = ([boundary(side, t) for t in range(n + 1)] for side in ("start", "stop"))
    rows = []
    for a, b in all_spans(n):
        size = b - a if b - a < 5 else 5 if b - a < 9 else 9
        outline = [tag for tag, _ in groupby(coarse[a:b])]
        brief = "".join(outline if len(outline) < 6 else [*outline[:3], "…", outline[-1]])
        before, first, last, after = p[a - 1], p[a], p[b - 1], p[b]
        holds = "".join(mark for mark in "VC," if mark in outline)
        own = [
            "bias",
            f"size={size}",
            f"size, first={size} {first}",
            f"ends={first} {last}",
            f"around={before} {after}",
            f"before, ends={before} {first} {last}",
            f"ends, after={first} {last} {after}",
            f"first, after={first} {after}",
            f"outline={brief}",
            f"before, outline={coarse[a - 1]} {brief}",
            f"outline, after={brief} {coarse[b]}",
            f"holds={holds} {first} {a == 0} {b >= n - 1}",
            f"tags={' '.join(p[a:b]) if size < 5 else ''}",
        ]
        rows.append(own + starts[a] + stops[b])
    return rows


def argument_features(sentence: Sentence, predicate: Predicate) -> list[dict[str, str]]:
    """One feature dict for each argument of the predicate."""
    words, tags, verb = [word.lower() for word in sentence.words], sentence.tags, predicate.position
    above_verb = _ancestors(sentence, verb, verb + 1)
    lemma, voice = predicate.lemma, _voice(words, tags, verb)
    siblings = _cover(sentence, above_verb[0], inside=True) if above_verb else []
    subcategory = " ".join(s.label for s in siblings if s.start != verb)
    own_clause = next((s for s in above_verb if s.label.startswith("S")), None)

    def at(tokens: list[str], t: int) -> str:
        return tokens[t] if 0 <= t < len(tokens) else "<none>"

    rows = []
    for start, end, _ in predicate.arguments:
        above = _ancestors(sentence, start, end)
        exact = [s for s in above if (s.start, s.end) == (start, end)]
        pieces = _cover(sentence, Span(start, end, ""))
        phrase = exact[-1].label if exact else pieces[0].label + "+" * (len(pieces) > 1)
        side = "before" if end <= verb else "after" if start > verb else "around"
        gap = _cover(sentence, Span(end, verb, "") if end <= verb else Span(verb + 1, start, ""))
        path = _path(phrase, above[len(exact) :], above_verb)
        head, noun = _heads(tags, start, end, phrase)
        clause = next((s for s in above[len(exact) :] if s.label.startswith("S")), None)
        rows.append(
            {
                "bias": "",
                "predicate": lemma,
                "predicate tag": tags[verb],
                "voice": voice,
                "subcategory": subcategory,
                "side": side,
                "phrase": phrase,
                "head": words[head],
                "head tag": tags[head],
                "content word": words[noun],
                "content tag": tags[noun],
                "first word": words[start],
                "first tag": tags[start],
                "last word": words[end - 1],
                "last tag": tags[end - 1],
                "word before": at(words, start - 1),
                "tag before": at(tags, start - 1),
                "word after": at(words, end),
                "tag after": at(tags, end),
                "length": str((end - start).bit_length()),
                "path": path,
                "chunk pattern": " ".join([side, *(s.label for s in gap[:6])]),
                "chunk distance": f"{side} {min(len(gap), 4)}",
                "same clause": f"{clause == own_clause} {side}",
                "voice, side, phrase": f"{voice} {side} {phrase}",
                "voice, path": f"{voice} {path}",
                "predicate, voice, side, phrase": f"{lemma} {voice} {side} {phrase}",
                "predicate, head": f"{lemma} {words[head]}",
                "head, content word": f"{words[head]} {words[noun]}",
            }
        )
    return rows


def _ancestors(sentence: Sentence, start: int, end: int) -> list[Span]:
    """The phrases that cover the words, lowest first."""
    return [s for s in reversed(sentence.phrases) if s.start <= start and end <= s.end]


def _cover(sentence: Sentence, span: Span, *, inside: bool = False) -> list[Span]:
    """The fewest phrases and single words that tile a span; with `inside`, short of all of it."""
    widest: dict[int, Span] = {}
    for s in sentence.phrases:
        if span.covers(s.start, s.end) and not (inside and s[:2] == span[:2]):
            widest.setdefault(s.start, s)
    pieces, t = [], span.start
    while t < span.end:
        pieces.append(widest.get(t) or Span(t, t + 1, sentence.tags[t]))
        t = pieces[-1].end
    return pieces


def _path(phrase: str, above: list[Span], above_verb: list[Span]) -> str:
    """Phrase types from the argument up to the common ancestor, and down to the predicate."""
    up = [s for s in above if s not in above_verb]
    down = above_verb[: len(above_verb) - (len(above) - len(up)) + 1]
    falling = [label for label, _ in groupby(s.label for s in reversed(down))]
    return "^".join([phrase, *(s.label for s in up), "v".join(falling)])


def _voice(words: list[str], tags: list[str], verb: int) -> str:
    if tags[verb] != "VBN":
        return "active"
    before = (t for t in range(verb - 1, max(verb - 5, -1), -1) if tags[t][:2] in ("VB", "AU"))
    auxiliary = next((words[t] for t in before), "")
    if auxiliary in _PASSIVE_AUXILIARIES:
        return "passive"
    return "active" if auxiliary in ("has", "have", "had", "having", "'ve", "'d") else "participle"


def _heads(tags: list[str], start: int, end: int, phrase: str) -> tuple[int, int]:
    """The head word, and the first noun group's last word, which is the object of a preposition."""
    nominal = [t for t in range(start, end) if tags[t].startswith(("NN", "PRP", "CD", "WP", "WD"))]
    noun = nominal[0] if nominal else end - 1
    while noun + 1 < end and tags[noun + 1].startswith(("NN", "CD", "POS", "JJ", "HYPH")):
        noun += 1
    if phrase.startswith(("PP", "SBAR", "WH")):
        return start, noun
    if phrase.startswith(("S", "VP")):
        verbs = (t for t in range(start, end) if tags[t].startswith(("VB", "MD", "TO")))
        return next(verbs, start), noun
    return (end - 1 if phrase.startswith(("ADVP", "ADJP")) else noun), noun
