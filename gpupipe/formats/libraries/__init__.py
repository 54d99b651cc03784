"""Formats that another library reads."""
