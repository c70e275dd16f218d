"""Other libraries' models, converted to ours."""
