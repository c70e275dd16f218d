"""A Program as one SQL query."""
