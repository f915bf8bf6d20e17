"""How running text is cut into sentences and words."""

import textwrap
from pathlib import Path

import pytest

import alcore as al

INPUTS = Path(__file__).parents[1] / "inputs" / "documents"
STORY = (
    'Mira Quill joined Brill Inc. Europe on Oct. 14, as Lt. Ana Moor had advised. "Is it far?" she '
    "asked. The ferry to New Osk left at dawn, and nobody followed her to the Osk Harbour Bank. It "
    "rained.\n\nA second letter reached Col. Tarn in the spring. He never answered Mira Quill."
)


def running(source, **options):
    return al.read(source, **{"tokenizer": "words", "sentences": True} | options)


def test_abbreviations_end_no_sentence():
    path = INPUTS / "abbreviations.txt"
    lines = path.read_text("utf-8").splitlines()
    assert running(path).text[:2] == lines[:2]
    assert running(path, sentences="de").text == running([" ".join(lines)], sentences="de").text
    assert running(path, sentences="de").text == lines
    with pytest.raises(ValueError, match="a language's code such as 'de'"):
        running(path, sentences="German")


def test_a_wrapped_file_is_one_document():
    corpus = running(INPUTS / "wrapped.txt")
    assert corpus.text[0] == "On Monday the board met Mira\nQuill at the harbour."
    assert [(o.document.id, o.start) for o in corpus.origins] == [
        ("wrapped.txt", start) for start in (0, 51, 86)
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "  \n    "])
@pytest.mark.parametrize("case", [str, str.lower])
def test_wrapped_text_reads_like_unwrapped(end, case):
    plain = running([case(STORY)]).tokens
    for width in range(24, 100):
        paragraphs = (end.join(textwrap.wrap(x, width)) for x in case(STORY).split("\n\n"))
        assert running([(2 * end).join(paragraphs)]).tokens == plain, width


def test_wrapped_text_may_go_on_with_a_capital_in_every_line():
    text = "We met Mira\nQuill in New\nOsk with Ana\nMoor and Bo\nTarn."
    assert running([text]).text == [text]


def test_wrapped_chinese_reads_like_unwrapped():
    text = "王芳昨天去了杭州，在那里见到了李明。她笑了，因为天气很好。他们一起回到了北京。"
    assert running(["\n".join(textwrap.wrap(text, 11))]).tokens == running([text]).tokens


@pytest.mark.parametrize(
    "lines",
    [
        ["Board Meets Mira Quill", "Ferry to New Osk Is Late", "Tarn Resigns From Bank"],
        [
            "Quill joins the board",
            "Osk ferry runs late",
            "Tarn quits bank",
            "Bo wins",
            "Who's next?",
        ],
        ["flights to new osk", "weather in tarn now", "mira quill age"],
        ["She left the U.S.", "Tom stayed there.", 'He said "no.', 'It is 5" long.'],
        ["王芳去了杭州", "李明回到北京", "张伟访问上海"],
        ["Minutes", "The board met Mira Quill at the harbour."],
        ["Quill joins the board of the Osk Harbour Bank", "Tarn quits."],
        ["Just landed in New Osk, so tired #travel", "who else is up?", "Ferry is late again."],
    ],
)
def test_a_text_a_line_is_an_instance_a_line(tmp_path, lines):
    (tmp_path / "a.txt").write_text("\n".join(lines) + "\n", "utf-8")
    assert running(tmp_path / "a.txt").text == running(tmp_path).text == lines


def test_a_few_citations_stay_apart():
    lines = [
        "Quill, M. (1990). A theory of wet boots. Osk Press, pages 1-9",
        "van Tarn, B. (1994). Ferries. PhD thesis.",
        "Moor, A. (2001). On harbours. Journal of Ports, 4(2), 11-19",
        "Bo, C. (2003). Tides.",
    ]
    assert running(["\n".join(lines)]).text == running(lines).text


def test_a_short_letter_is_wrapped_between_its_greetings():
    body = textwrap.fill(STORY.split("\n")[0], 70)
    letter = running([f"Dear Bo,\n\n{body}\n\nYours,\nAna"])
    assert letter.tokens[1:-2] == running([" ".join(body.split())]).tokens


def test_a_heading_above_wrapped_text_stays_apart():
    assert running(["Minutes\n" + textwrap.fill(STORY, 60)]).text[0] == "Minutes"


def test_scripts_without_spaces_are_cut_into_graphemes():
    corpus = running(INPUTS / "unspaced.txt")
    assert corpus.tokens[:3] == [
        [*"王芳昨天去了杭州。"],
        [*"她笑了。"],
        [*"美咲は京都で働いています。"],
    ]
    assert " ".join(corpus.tokens[3]) == "ส ม ช า ย ไ ป เ ชี ย ง ใ ห ม่"
    assert running(["在IBM的Zoë于2019年"]).tokens == [
        ["在", "IBM", "的", "Zoë", "于", "2019", "年"]
    ]


def test_invisible_characters_neither_cut_a_word_nor_are_one():
    (tokens,) = running(INPUTS / "soft-hyphen.txt").tokens
    assert tokens == ["We", "met", "Anna", "Berg\xadmann", "in", "Mann\xadheim", "."]
