"""The examples in the docs run, their links hold, and the names that they give exist."""

import ast
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import papermill
import pytest
import yaml

import alcore as al
from alcore.study import cli

ROOT = Path(__file__).parent.parent
PAGES = [
    page.relative_to(ROOT).as_posix()
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
]
# On these pages a block goes on from the one before it, so each has a test of its own.
STORIES = {"README.md", "CHANGELOG.md", "docs/labelling.md"}

TREES = "(S (NP (NNP Roy)) (VP (VBD left)))\n(S (NP (NNS Gulls)) (VP (VBP eat) (NP (NN fish))))\n"
LETOR = "2 qid:1 1:0.9 2:0.1\n0 qid:1 1:0.2 2:0.4\n0 qid:2 1:0.1 2:0.3\n1 qid:2 1:0.7 2:0.2\n"
USERS_FILES = {
    "citations.txt": "Silva Boots Annals 2005\nRoy Gulls Annals 1999\n",
    "corpus.conll": "Roy B-PER\nleft O\nPune B-LOC\n\nSilva B-PER\nsaw O\nPune B-LOC\n\n" * 2,
    "pairs.tsv": "wet boots\tbotas mojadas\t0-1 1-0\nthe gull\tla gaviota\t0-0 1-1\n" * 2,
    "train.mrg": TREES,
    "train.letor": LETOR,
}


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", text(page), flags=re.DOTALL | re.MULTILINE)


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in USERS_FILES.items():
        Path(name).write_text(content, encoding="utf-8")
    Path("mine").mkdir()
    shutil.copy(ROOT / "figures" / "figure2.csv.gz", "mine")


@pytest.mark.usefixtures("users_folder")
@pytest.mark.parametrize(
    ("page", "number"),
    [(page, n) for page in PAGES if page not in STORIES for n in range(len(examples(page)))],
)
def test_an_example_runs_on_its_own(page, number):
    exec(examples(page)[number], {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES)
def test_no_block_of_python_is_missed(page):
    assert len(re.findall(r"(?:```|~~~) *py", text(page), re.IGNORECASE)) == len(examples(page))


@pytest.mark.usefixtures("users_folder")
def test_the_readme_goes_from_a_folder_to_entities():
    names, (start, finish) = {}, examples("README.md")[1:3]
    Path("reports").mkdir()
    Path("reports/a.txt").write_text("Roy Silva was born in Pune. Ann Lee was born in Lima.")
    Path("reports/b.txt").write_text("Ada Lovelace was born in London.")
    exec(re.sub('encoder=".*"', "encoder=None", start), names)
    with names["learner"] as learner:
        for word in "Pune", "Lima":
            learner.tell(learner.search(word)[0], spans=[(0, 2, "PER"), (5, 6, "LOC")])
        exec(finish, names)
    table = Path("entities.csv").read_text()
    assert "a.txt,48,52,LOC,Lima,given" in table
    assert "b.txt,25,31,LOC,London,predicted" in table
    assert al.load_model("names.alcore").extract(["Tom Roy was born in Oslo."])[0][1].text == "Oslo"


def test_the_readme_simulates():
    simulation, _, _ = examples("README.md")
    exec(simulation, names := {})
    assert set(names["curves"]["n_variables"]) == {100, 300, 900}


@pytest.mark.usefixtures("users_folder")
def test_the_page_on_labelling_runs_from_top_to_bottom():
    names = {}
    for example in examples("docs/labelling.md"):
        exec(example, names)
    names["learner"].close()
    assert al.read("citations.conll").tokens == al.read("citations.txt").tokens
    assert len(names["labels"]) == len(names["tokens"])
    assert '"labels": ["author"]' in Path("answers.jsonl").read_text(encoding="utf-8")


def commands(program):
    """The words of each command in the docs, without a redirection; not a line of usage."""
    manual = "\n".join(map(text, PAGES)).replace("\\\n", "")
    blocks = "".join(re.findall(r"^```\w*\n(.*?)^```", manual, re.DOTALL | re.MULTILINE))
    lines = re.findall(rf"^{program} [^>#\n]*", blocks, re.MULTILINE)
    lines += re.findall(rf"`({program} (?:\w+ --[^`]*|[\w-]+(?<!tag)(?<!sweep)))`", manual)
    return [shlex.split(line)[1:] for line in sorted(set(lines)) if "[--" not in line]


def assert_takes(notebook, names):
    assert set(names) <= set(papermill.inspect_notebook(str(notebook)))


@pytest.mark.parametrize("words", commands("alcore"), ids=" ".join)
def test_a_command_is_accepted_up_to_its_long_run(words, monkeypatch):
    def sweep(notebook, grid, fixed, *_, **__):
        assert_takes(notebook, grid | fixed)
        return []

    monkeypatch.setattr(cli, "sweep", sweep)
    for name in "reproduce", "redraw", "tag_files":
        monkeypatch.setattr(cli, name, lambda *_, **__: [])
    assert cli.main(words) == 0


@pytest.mark.parametrize("words", commands("papermill"), ids=lambda words: words[0])
def test_a_notebook_has_the_parameters_that_a_command_gives_it(words):
    names = []
    for flag, value in pairwise(words):
        if flag == "-p":
            names.append(value)
        elif flag in ("-y", "-f"):
            names += yaml.safe_load(value if flag == "-y" else text(value))
    assert names
    assert_takes(ROOT / words[0], names)


def test_the_makefile_has_the_targets_that_the_docs_name():
    targets = re.findall(r"^([\w-]+):", text("Makefile"), re.MULTILINE)
    assert {"figures"} < {words[0] for words in commands("make")} <= set(targets)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_hold(page):
    broken = []
    for link in re.findall(r"\]\(((?!http)[^)]+)", re.sub(r"`[^`]*`", "", prose(page))):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        if not target.exists() or (anchor and file_lacks(target, anchor)):
            broken.append(link)
    assert broken == []


def file_lacks(target, anchor):
    return target.suffix == ".md" and anchor not in anchors(target)


def defined(node, prefix=""):
    """The functions and classes of a module, and the methods as `Class.method`."""
    for child in node.body:
        if isinstance(child, ast.FunctionDef | ast.ClassDef):
            yield prefix + child.name
        if isinstance(child, ast.ClassDef):
            yield from defined(child, f"{child.name}.")


def test_each_function_of_the_equations_is_in_the_file_beside_it():
    tables = re.findall(r"\| Code \|\n\|[-|]+\n((?:\|.*\n)+)", text("docs/equations.md"))
    cells = [row.rsplit(" | ", 1)[1] for table in tables for row in table.splitlines()]
    assert cells
    for cell in cells:
        for entry in cell.removesuffix(" |").split("; "):
            match = re.fullmatch(r"((?:`[\w.]+`(?:, )?)+) in \[([\w/.]+)\]\((.+)\)", entry)
            assert match, f"write this as `name`, `name` in [file](link): {entry}"
            assert match[3].removesuffix("/__init__.py").endswith(f"/{match[2]}"), entry
            found = set(defined(ast.parse(text(f"docs/{match[3]}"))))
            assert set(re.findall(r"`(.+?)`", match[1])) <= found, entry
