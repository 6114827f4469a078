"""A run: from images on a bench to a run folder, and its tables on the terminal."""
