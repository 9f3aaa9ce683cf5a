"""Scenarios: their keys, their files, their ranges, and the sea that each describes."""
