"""Geometry on plain numbers and arrays, with no scene in sight."""
