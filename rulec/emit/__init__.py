"""Models become standalone Python and SQL."""
