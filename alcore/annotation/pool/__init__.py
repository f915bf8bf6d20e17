"""What is labelled: the instances with their text, and the part that is set aside for the audit.

It imports nothing else of `annotation`.
"""
