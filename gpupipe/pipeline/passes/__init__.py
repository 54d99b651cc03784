"""A frame as a list of passes. `frame.py` puts them in order."""
