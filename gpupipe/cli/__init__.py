"""The `gpupipe` command."""
