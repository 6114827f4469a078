"""Captures: drivers that record frames, and the path from a file to its handshakes."""
