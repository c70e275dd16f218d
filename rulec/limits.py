"""The stated limits. Input past one of them is refused before any costly work."""

MAX_COLUMNS = 10_000
MAX_CLASSES = 1_000
MAX_RULE_FILE_BYTES = 64 * 2**20
# Parentheses and `not`s inside one another.
MAX_NESTING = 100
# Conditions that multiplying out `and` over `or` may add to one rule, and to a whole file.
MAX_RULE_EXPANSION = 10_000
MAX_FILE_EXPANSION = 1_000_000
MAX_MODEL_FILE_BYTES = 4 * 2**30
MAX_TREES = 10_000
MAX_NEIGHBOURS = 256
# Sums of squares of a regression's targets must not overflow.
MAX_TARGET = 1e100
