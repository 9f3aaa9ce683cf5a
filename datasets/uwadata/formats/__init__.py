"""Readers that turn files into arrays, and the files that uwabench itself writes."""
