"""Measured time-varying channels and noise models: uwa-channels and Watermark files."""
