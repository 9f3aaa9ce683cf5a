"""The simulator's modem and receiver, over a measured channel."""
