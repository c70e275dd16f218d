"""What can be proved about rule files: their faults, and whether two of them decide alike."""
