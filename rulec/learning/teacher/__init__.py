"""A black-box model that labels synthetic rows, so that a short list can learn from more rows than there are."""
