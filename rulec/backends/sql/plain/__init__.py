"""The plain form: SQL as a person would write it, for columns that already have their declared types."""
