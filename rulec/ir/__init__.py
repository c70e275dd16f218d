"""Models as immutable values, which know nothing of how they are learned, printed or emitted."""
