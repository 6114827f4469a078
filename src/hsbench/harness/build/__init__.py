"""From a configuration to a pair of firmware images."""
