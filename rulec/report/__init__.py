"""Models as HTML: a whole page to hand on, and a table for notebooks."""
