"""From a source and the user's options to a learned model."""
