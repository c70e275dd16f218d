"""Decision tables: a rule file as sheets of cells, and back."""
