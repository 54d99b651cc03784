"""`gpupipe bench`: procedural workloads, other renderers to compare with, timing and reports."""
