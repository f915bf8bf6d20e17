"""The labelling widget. The files in page/ draw a passage, and send back what they show of it.

The `Controller` takes each question from an `Agenda`, and a `Screen` puts its labels on a
`Passage`. They work on a `Session`, and never import `ActiveLearner`.
"""
