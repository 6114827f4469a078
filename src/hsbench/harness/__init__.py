"""Configurations, builds, benches and the command line."""
