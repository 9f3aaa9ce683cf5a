"""CIRs as a model is shown them: their taps, their spectra, and the receiver's own form."""
