"""Helpers that every package uses: checks of arguments, colours, images, clocks and memory."""
