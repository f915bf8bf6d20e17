"""What was decided: the file of answers, its records, and their places in the pool.

Of `annotation`, it imports `pool`.
"""
