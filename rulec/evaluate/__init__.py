"""Scores of a model on a table."""
