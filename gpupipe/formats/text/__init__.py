"""Reading text formats quickly."""
