"""Writing frames to files."""
