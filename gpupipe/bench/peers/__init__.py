"""Other renderers, to compare with."""
