"""Results that outlive a run: their file, joining several, and those of the baselines."""
