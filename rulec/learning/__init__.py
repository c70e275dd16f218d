"""From a Dataset and options to a model.

Read `learner` first, then `methods`, which calls the stages in `trees`, `rules`, `scorecards` and `teacher`.
What users can set is in `options`, and what they cannot is in `config`.
"""
