"""Impulse responses from a recording of a known probe, without the modem's waveform."""
