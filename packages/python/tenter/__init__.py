"""`import tenter.register` runs the GitHub Copilot SDK through tenter."""

from ._binary import binary_path

__all__ = ["binary_path"]
