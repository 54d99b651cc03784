"""`python -m gpupipe` is the `gpupipe` command."""

from gpupipe.cli.main import main

main()
