"""Grows and prunes decision trees on binned rows."""
