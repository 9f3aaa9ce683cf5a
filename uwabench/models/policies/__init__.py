"""Policies, which choose the mode of every frame: the baselines, a user's, and any predictor."""
