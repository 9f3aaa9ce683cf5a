"""A scenario simulated over a grid of range and depth."""
