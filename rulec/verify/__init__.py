"""Proof that an export agrees with its model: the text is run, and its answers are compared with the library's."""
