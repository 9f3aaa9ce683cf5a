"""Data that come from elsewhere: the paper's trials, and public channels to download."""
