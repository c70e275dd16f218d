"""The page on which the owner of a policy reads it, tries it and signs it."""
