"""What the answers add up to: the sheet of labels, its exports, and the trainer.

`answers` and `merging` make the records that change a sheet; the `Session` logs them.
Of `annotation`, it imports `log` and `pool`.
"""
