"""Updates a hand-edited rule list from a table."""
