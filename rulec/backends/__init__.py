"""A Program becomes standalone code. `registry` lists the targets."""
