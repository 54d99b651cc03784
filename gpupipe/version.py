"""The version, which a checkout that was never installed knows too."""

VERSION = "0.4.0"


def own_version() -> str:
    """That of the process that this is called in."""
    return VERSION
