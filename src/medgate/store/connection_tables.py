"""The tables of connected sources."""
