"""Binning, and growing trees."""
