"""Writes a rule file as a DMN model."""
