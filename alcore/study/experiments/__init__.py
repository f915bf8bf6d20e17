"""The experiments and baselines of single notebooks.

They may import all of alcore, and only the notebooks import them.
"""
