"""A few made-up instances of each structure that is no sequence, with their text."""

import numpy as np

import alcore as al
from alcore.data.corpus import Bitext
from alcore.data.readers.rankings import Rankings

ROLES = """\
The    DT  (S(NP*    -      (A0*    (A0*
baker  NN  *)        -      *)      *)
wanted VBD (VP*      want   (V*)    *
to     TO  (S(VP*    -      (A1*    *
sell   VB  (VP*      sell   *       (V*)
warm   JJ  (NP*      -      *       (A1*
bread  NN  *)        -      *       *)
today  NN  (NP*))))) -      *)      (AM-TMP*)
.      .   *)        -      *       *
"""
TREES = """\
(S (NP (DT The) (JJ old) (NN ferry)) (VP (VBD left) (PP (IN at) (NP (NN dawn)))))
(S (NP (NNS Gulls)) (VP (VBD followed) (NP (PRP it))))
"""


def roles(folder):
    (folder / "roles.conll").write_text(ROLES)
    data = al.load_srl(folder / "roles.conll")
    return al.Perceptron(data.structure), data.X, data


def phrases(folder):
    (folder / "trees.mrg").write_text(TREES)
    trees = al.read_trees(folder / "trees.mrg")
    return al.Perceptron(al.Tree(trees.labels)), [*map(al.span_features, trees.tokens)], trees


def links(_, last="duerme"):
    source = [["the", "white", "cat", "sleeps"], ["good", "night"]]
    target = [["el", "gato", "blanco", last], ["buenas", "noches"]]
    pairs = Bitext(source, target, [{(0, 0), (1, 2), (2, 1), (3, 3)}, set()], [set(), set()])
    return al.Perceptron(al.Matching(pairs.labels)), al.link_features(source, target), pairs


def documents(_):
    texts = ["Knead for ten minutes.", "Ferry times in winter.", "Why dough rises in the warm."]
    X = [np.array([[3.0, 1], [0, 1], [2, 1]])]
    found = Rankings(X, [[1, 0, 1]], ["7"], [["a", "b", "c"]], ["how to bake bread"], [texts])
    return al.Perceptron(al.Ranking()), X, found


MAKERS = {"roles": roles, "phrases": phrases, "links": links, "documents": documents}
