"""From a modem to a sound file, and from recordings of its packets to CIR and BER pairs."""
