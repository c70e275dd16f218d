"""Files and frames become typed tables."""
