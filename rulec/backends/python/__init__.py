"""A Program as a standalone Python module."""
