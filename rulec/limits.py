"""The stated limits. Input past one of them is refused before any costly work."""

MAX_COLUMNS = 10_000
# Of one column, to be learned from. With more, its keys are taken for data.
MAX_FIELDS = 1_000
MAX_SCREENED_COLUMNS = 1_000
# Of a table that --counts writes out.
MAX_CASES, MAX_CASE_CELLS = 10_000_000, 200_000_000
MAX_CLASSES = 1_000
# Of a table that is text.
MAX_LINE_BYTES = 16 * 2**20
# From A1 to the farthest cell of a sheet. Each takes memory as a filled one does.
MAX_EMPTY_CELLS = 10_000_000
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
# Operations inside one another in an expression. In `a + b + c`, the first sum is inside the second.
MAX_EXPRESSION_DEPTH = 100
# Of `round`.
MAX_DECIMALS = 15
# Pieces that `&` joins into one text, counting through names. Each `let` could double them.
MAX_JOINED = 1_000
# Statements in a file: all but rules and declarations.
MAX_STATEMENTS = 10_000
# Below this, sums of whole points are exact.
MAX_POINTS = 1e11
# Mistakes in a rule file after which the rest is not read.
MAX_MISTAKES = 50
# `use` lines that one file leads to, counting those of the files that it uses, and how deep they may go.
MAX_USES, MAX_USE_DEPTH = 100, 8
MAX_REASONS = 100
MAX_TABLE_CELLS = 2_000_000
MAX_DMN_BYTES = 16 * 2**20
# With a DMN model's calls and types written out: the parts of one expression, and all the parts that are handled.
MAX_DMN_EXPRESSION, MAX_DMN_STEPS = 20_000, 1_000_000
# Pairs of rules in one table that may break its hit policy.
MAX_DMN_OVERLAPS = 200
# Of a request to the server. Its depth counts arrays and objects inside one another.
MAX_REQUEST_BYTES, MAX_REQUEST_ROWS, MAX_REQUEST_DEPTH = 4 * 2**20, 10_000, 32
