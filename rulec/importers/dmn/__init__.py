"""Turns a DMN model into a rule file."""
