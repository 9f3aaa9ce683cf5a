"""Why a scenario's BER is high, and what lowers it."""
