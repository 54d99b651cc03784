"""The scenes that are timed."""
