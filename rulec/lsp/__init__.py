"""A language server for rule files."""
