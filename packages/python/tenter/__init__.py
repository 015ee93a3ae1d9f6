"""`import tenter.register` runs the GitHub Copilot SDK through tenter."""
