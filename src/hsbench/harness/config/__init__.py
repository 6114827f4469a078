"""Validated experiment files."""
