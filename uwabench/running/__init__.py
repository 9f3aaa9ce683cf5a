"""Fitting models on tasks: in parallel, through a cache, and each user's model in isolation."""
