"""Ways to make a dataset: simulate a scenario, replay a channel, or sound a recording."""
