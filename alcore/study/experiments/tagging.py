"""The study of text as its notebook uses it, and its figure."""

import pandas as pd
from matplotlib.figure import Figure

from alcore.study import plots
from alcore.study.experiments.encoded_roles import draw_roles
from alcore.study.experiments.text_runs import (
    PERCEPTRON,
    SENTENCES,
    SPANS,
    measure,
    measure_fine_tuning,
    summarise,
)
from alcore.study.experiments.text_tasks import ENGLISH, OVERLAP
from alcore.study.experiments.text_tasks import text_task as text_task

__all__ = [
    "ENGLISH",
    "OVERLAP",
    "TITLES",
    "draw_roles",
    "figure",
    "measure",
    "measure_fine_tuning",
    "summarise",
]

TITLES = {
    "wikigold": "WikiGold",
    "anem": "AnEM",
    "spanish": "CoNLL-2002 Spanish",
    "dutch": "CoNLL-2002 Dutch",
    "uner": "UNER English",
    "cora": "Cora citations",
}
#: The label, the colour and the line of a method, with and without the encoder.
_LOOKS = {
    (SPANS, True): ("chosen spans", plots.BLACK, "-"),
    (SENTENCES, True): ("random sentences", "#666666", ":"),
    (SPANS, False): ("chosen spans, no encoder", plots.ORANGE, "--"),
    (PERCEPTRON, False): ("perceptron, all labels", plots.BLUE, "-."),
}


def figure(table: pd.DataFrame, tuned: pd.DataFrame) -> Figure:
    """F1 against the words read, for each corpus of `measure`'s tables, with fine-tuning's."""
    corpora = table.groupby("corpus", sort=False)
    columns = min(len(corpora), 3)
    caption = (
        f"Means over {table['seed'].nunique()} seeds, with 95 % intervals that are widened for "
        "the overlap of their data. Dots mark 100, 200 and 500 answers. F1 is of whole entities; "
        "on Cora it is the mean over the fields, by word. Fine-tuning has one seed."
    )
    drawn, axes = plots.panels(-(-len(corpora) // 3), columns, caption, height=3.0, width=10)
    for ax, (corpus, own) in zip(axes, corpora, strict=False):
        for (method, encoder), (label, colour, line) in _LOOKS.items():
            rounds = own[(own["method"] == method) & (own["encoder"] == encoder)].groupby("round")
            if not len(rounds):
                continue
            x, y = rounds["words_read"].mean(), 100 * rounds["f1"].mean()
            if method == PERCEPTRON:
                ax.axhline(y.item(), color=colour, linestyle=line, linewidth=1, label=label)
                continue
            ax.plot(x, y, color=colour, linestyle=line, label=label)
            errorbar = plots.errorbar(OVERLAP[str(corpus)])
            ends = zip(*(errorbar(100 * f1) for _, f1 in rounds["f1"]), strict=True)
            ax.fill_between(x, *ends, color=colour, alpha=0.14, linewidth=0)
            marked = rounds["n_answers"].mean().isin([100, 200, 500]) & (method == SPANS)
            ax.plot(x[marked], y[marked], "o", color=colour, markersize=3.5)
        if len(tuned) and corpus in set(tuned["corpus"]):
            label = "fine-tuned on random sentences"
            ax.plot(tuned["words_read"], 100 * tuned["f1"], "x", color=plots.RED, label=label)
        ax.set(xscale="log", xlabel="words read", ylabel="test F1, %", title=TITLES[str(corpus)])
        top = 100 * own["f1"].max() + 3
        ax.set(xlim=(300, None), ylim=(max(top - 65, 0), top))
        ax.xaxis.set_major_formatter("{x:,g}")
    drawn.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return drawn
