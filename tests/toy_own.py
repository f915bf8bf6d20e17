"""A structure and a learner of a user's own, which a stored pickle names."""

import numpy as np

import alcore as al


class Alike(al.CustomStructure):
    """All variables have the same label."""

    def best(self, scores, joint):
        return [int(scores.sum(axis=0).argmax())] * len(scores)


class Counting(al.CustomLearner):
    def __init__(self, structure):
        self.structure = structure

    def learn(self, features, known, lengths):
        self.counts_ = features.T @ np.eye(len(self.structure.labels))[known]

    def scores(self, features, lengths):
        return features @ (self.counts_ / self.counts_.sum(axis=1, keepdims=True))
