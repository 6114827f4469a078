"""The run folder: its evidence, and the tables derived from it."""
