"""The lab: take the pipeline apart, and put your own code in its place."""
