"""The public functions, and `Model`. Each imports what it needs, so that loading never pays for learning."""
