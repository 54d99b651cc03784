"""Scripts for `isolated.py`. They import nothing of gpupipe's, and so start at once."""
