"""What is labelled: the instances with their text, divided for the audit and among a team.

It imports nothing else of `annotation`.
"""
