"""The leaderboard's figures. Each is laid out once, as shapes, and then written as SVG or PDF.

Matplotlib would take a fifth of a second for each figure, and a leaderboard has dozens.
"""
