"""Scorecards: a logistic regression on a few groups of each variable's bins, written as points."""
