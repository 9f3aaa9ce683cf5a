"""Ready replays, which work wherever DATA does once their files have been fetched."""

REPLAYS = {"space08-replay": "The measured 200 m channel of October 2008 (purple_3), replayed"}
# Every fourth of the 24, which are 5 cm apart, gives about as many rows as a simulated site has.
HYDROPHONES = {"space08-replay": tuple(range(0, 24, 4))}
