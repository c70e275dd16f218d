"""Updates a hand-edited rule file from a table, and learns around its rules."""
