"""Each measure of a model's quality, defined once."""
