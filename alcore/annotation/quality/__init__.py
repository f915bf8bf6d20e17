"""How good the model and the labels are: the audit and its report, the review, and agreement.

Of `annotation`, it imports `state`, `log` and `pool`. It reads the labels, and changes none.
"""
