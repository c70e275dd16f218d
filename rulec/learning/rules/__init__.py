"""Trees become rules, which are pruned, selected and sorted."""
