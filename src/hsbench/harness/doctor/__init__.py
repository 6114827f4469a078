"""Check every tool, device and wire of a bench, without stopping at the first fault."""
