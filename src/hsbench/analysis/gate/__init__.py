"""The CI gate: two sets of runs, compared metric by metric against thresholds."""
