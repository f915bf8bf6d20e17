"""Plumbing that any program needs: checks, files, caches, workers and array types.

It imports nothing else of alcore.
"""
