"""The link: bits, waveform, a stream of samples with its noise, receiver, and labels."""
