"""Write api.md from the signatures and docstrings: `make reference`.

What is named here is public. A test fails if the page is stale, so a change to a public name, an
argument or a default always shows in the page's diff.
"""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from textwrap import dedent, indent
from typing import Any

import alcore as al
from alcore import study
from alcore.base.learner import Learner
from alcore.base.structure import Structure
from alcore.study import experiments

PAGE = Path(__file__).with_name("api.md")
PREFACE = """# Reference

`make reference` writes this page from the signatures and docstrings, which `help` also shows.
Names are attributes of `alcore`, or in the last section of `alcore.study`, unless their module
is given.

## What stays working

Later releases keep these working:

- The names on this page, with the methods, attributes and arguments that it gives. Of a class that
  is only returned, that covers its members, but not its constructor or its module.
- The [command's flags](study.md#the-command) and the notebooks' parameters.
- The stored formats: [answer logs](labelling.md#the-answer-log), [exports](labelling.md#exports),
  [model files](labelling.md#model-files) and [results](study.md#results).

Anything else that is imported from a submodule is internal, and may move."""

# A name with dots is imported from that module. One in brackets is a class that users get from a
# call, and never build.
SECTIONS = {
    "Structures": """
        Labeling Chain Segments Collective Tree Matching Ranking (alcore.structures.ranking.Ranked)
        Graph alcore.structures.graph.grid_edges CustomStructure""",
    "Constraints": """
        AtMostOne Requires Forbid Follows Rule BIO EachFieldOnce alcore.constraints.Constraint""",
    "Learners": """
        Perceptron MaxMargin CRF MEMM HMM LocalClassifier CustomLearner alcore.base.learner.Learner
        Tagger (alcore.text.extracting.TextSpan) save_model load_model""",
    "Active learning": "simulate Cost Seconds querying (Pool) check",
    "Labelling": """
        ActiveLearner (alcore.annotation.state.sheet.Question)
        (alcore.annotation.quality.report.Report) (alcore.annotation.quality.agreement.Agreement)
        (RuleError)""",
    "Data": """
        Instance Corpus (alcore.data.corpus.Origin) (alcore.data.corpus.Document) read read_conll
        read_tagged alcore.data.spans.convert read_trees brackets read_alignments
        (alcore.data.corpus.Bitext) read_letor (alcore.data.readers.rankings.Rankings) load_cora
        (alcore.base.instances.Dataset) load_srl (alcore.data.corpora.semantic_roles.Roles)
        make_synthetic (alcore.synthetic.Synthetic)""",
    "Features": "token_features segment_features Lexicon span_features link_features",
    "Metrics": "token_f1 span_f1 bracket_f1 alignment_error mean_average_precision ndcg",
    "`alcore.study`": """
        Study draw (alcore.study.datasets.Draw) synthetic_names is_conll2004 Reading encode compare
        areas labels_needed labels_saved savings (alcore.study.statistics.Estimate) interval summary
        versus claim holm say read_table load_conll2000 load_conll2002 load_names load_gazetteers
        load_treebank load_xlwa load_cranfield plots figures schedules""",
}
# What all the classes of a section have: their base, its attributes and its methods.
SHARED = {
    "Structures": (Structure, "labels constraints exact", "decode max_marginals"),
    "Learners": (Learner, "weights_ joint_ n_relaxed_", "fit predict score"),
}
# The further members that are public. The others serve the rest of the package.
MEMBERS = {
    "Collective": "predict join",
    "Ranked": "order",
    "CustomStructure": "best parts",
    "Constraint": "step accepts mentions",
    "Perceptron": "paper",
    "CRF": "predict_marginals",
    "MEMM": "predict_marginals",
    "HMM": "predict_marginals",
    "LocalClassifier": "predict_marginals",
    "CustomLearner": "learn scores predict_marginals",
    "Learner": "_train",
    "Tagger": "predict_marginals extract language",
    "querying": "random binary multiclass local local_c global_margin mean_local_c min_local_c",
    "Pool": """
        scores max_marginals prediction rival margin probabilities confidence features matrix
        representation embedding repeated model refit alternative assuming mean min sums
        in_order""",
    "ActiveLearner": "*",
    "Corpus": "labels given",
    "Bitext": "labels y",
    "Rankings": "y top",
    "Study": "*",
    "Reading": "learner",
    "Estimate": "percent",
    "plots": """
        COLOURS BLUE RED GREEN PURPLE ORANGE SKY BLACK panels curves gains band bars intervals
        errorbar style text""",
    "figures": "START figure1 figure2 figure3 learning_curves verdicts gains",
    "schedules": "complete partial srl_complete srl_partial coarse geometric fitted",
}
BLOCK = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?:(?: {4}.*)?\n)+)", re.MULTILINE)
ITEM = re.compile(r"^(\S.*?): (.*(?:\n .*)*)", re.MULTILINE)


def signature(name: str, function: Any) -> str:
    """The call, without `self` and the types."""
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`"


def items(block: str) -> Iterator[tuple[str, str]]:
    """The names in a block such as `Args:`, each with its line of a list."""
    for names, text in ITEM.findall(dedent(block)):
        yield names, "- `{}`: {}".format(names.replace(", ", "`, `"), " ".join(text.split()))


def markdown(thing: Any) -> str:
    """A docstring, with its blocks as lists."""

    def block(match: re.Match[str]) -> str:
        title, body = match.groups()
        if title == "Returns":
            return f"Returns: {dedent(body)}"
        lines = "\n".join(line for _, line in items(body))
        return f"{'Arguments' if title == 'Args' else title}:\n\n{lines}\n\n"

    return BLOCK.sub(block, (inspect.getdoc(thing) or "") + "\n").strip()


def member(owner: Any, prefix: str, name: str) -> str:
    """A method, a property or a constant, as an item of a list."""
    value = getattr(owner, name)
    if name.isupper():
        return f"- `{prefix}.{name}` = `{value!r}`"
    head = signature(f"{prefix}.{name}", value) if callable(value) else f"`{prefix}.{name}`"
    text = markdown(value)
    return f"- {head}: {indent(text, '  ').lstrip()}" if text else f"- {head}"


def shared(base: type, attributes: str, methods: str) -> Iterator[str]:
    described = dict(items(dict(BLOCK.findall(f"{inspect.getdoc(base)}\n"))["Attributes"]))
    yield f"Every {base.__name__.lower()} has these:"
    yield "\n".join(described[name] for name in attributes.split())
    yield from (member(base, "", name) for name in methods.split())


def queries() -> Iterator[str]:
    yield (
        "`querying.QUERIES[unit]` has these names, of which `global` is `global_margin`. Those with"
        " * are in `querying.NEED_PROBABILITIES`. [The guide](core.md#queries) describes them all."
    )
    for unit, named in al.querying.QUERIES.items():
        star = {name: r"\*" * (f in al.querying.NEED_PROBABILITIES) for name, f in named.items()}
        yield f'- `"{unit}"`: ' + ", ".join(f"`{name}`{star[name]}" for name in named)


def entry(written: str, home: Any, overridable: list[str]) -> Iterator[str]:
    """The paragraphs about one name."""
    path = written.strip("()")
    name = path.rpartition(".")[2]
    thing = resolve_name(path) if "." in path else getattr(home, name)
    yield f"### {name}"
    if path == written and callable(thing):
        yield signature(path, thing)
    # The rest of that docstring is the learners' contract with the loop, which is internal.
    yield markdown(thing).split("\n\n")[0] if thing is Learner else markdown(thing)
    if path != written and (fields := field_names(thing)):
        yield "Fields: " + ", ".join(f"`{field}`" for field in fields) + "."
    if inspect.isclass(thing) and issubclass(thing, Exception):
        yield f"It is a `{thing.__bases__[0].__name__}`."
    if hasattr(thing, "__exit__"):
        yield "The end of a `with` block closes it."
    names = MEMBERS.get(name, "").split()
    if names == ["*"]:
        names = [key for key in vars(thing) if not key.startswith("_")]
    if inspect.isclass(thing) and thing is not Learner:
        names = [key for key in overridable if key in vars(thing)] + names
    if names:
        yield "Members:"
        yield from (member(thing, name, key) for key in names)
    if thing is al.querying:
        yield from queries()


def field_names(kind: type) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ()))


def of_single_notebooks() -> Iterator[str]:
    yield "### The experiments of single notebooks"
    yield "Their docstrings in [`alcore.study.experiments`](../alcore/study/experiments/) say more."
    for name in sorted(set(study.__all__) & set(experiments.__all__)):
        thing = getattr(study, name)
        head = signature(name, thing) if callable(thing) else f"`{name}`"
        yield f"- {head}: {markdown(thing).splitlines()[0]}"


def page() -> str:
    listed = {name.strip("()") for names in SECTIONS.values() for name in names.split()}
    if missing := {*al.__all__, *study.__all__} - {*experiments.__all__} - listed:
        raise ValueError(f"put {sorted(missing)} in a section of docs/reference.py")
    paragraphs = [PREFACE]
    for title, names in SECTIONS.items():
        paragraphs.append(f"## {title}")
        overridable = []
        if title in SHARED:
            paragraphs += shared(*SHARED[title])
            overridable = SHARED[title][2].split()
        for name in names.split():
            paragraphs += entry(name, study if "study" in title else al, overridable)
    return "\n\n".join([*paragraphs, *of_single_notebooks()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
