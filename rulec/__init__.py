"""A compiler from data to readable rules to deployable code."""
