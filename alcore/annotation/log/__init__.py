"""What was decided: the file of answers, its records, and their move to changed data.

Of `annotation`, it imports `pool`.
"""
