"""Rule lists and scorecards made from other models."""
