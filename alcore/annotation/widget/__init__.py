"""The labelling widget. The files in page/ draw what a `Controller` decides in the kernel.

The controller takes each question from an `Agenda`, shows it as a `Screen`, and turns keys into
`Answers`. It works on a `Session`, and never imports `ActiveLearner`.
"""
