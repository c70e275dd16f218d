"""The rule language: parsing and printing."""
