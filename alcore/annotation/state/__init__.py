"""What the answers add up to: the sheet of labels, and the trainer that chooses the next questions.

Of `annotation`, it imports `log` and `pool`.
"""
