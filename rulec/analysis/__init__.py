"""What can be proved about rule lists: their faults, and whether two of them decide alike."""
