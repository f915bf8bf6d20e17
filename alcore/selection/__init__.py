"""From a model to the questions of a round: the `Pool` that queries see, units and prices.

The queries that are not from the paper are here too. It imports `base` and what lies beneath that.
"""
