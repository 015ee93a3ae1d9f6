"""Finds the tenter binary, and points the SDK at it."""

import os
import shutil
from collections.abc import MutableMapping


def use_tenter(env: MutableMapping[str, str]) -> None:
    """Sets `COPILOT_CLI_PATH`. A runtime that it named becomes the one behind tenter."""
    named = env.get("COPILOT_CLI_PATH", "")
    names_tenter = os.path.basename(named).startswith("tenter")
    binary = _find(env.get("TENTER_BINARY") or (named if names_tenter else "tenter"))
    if named and not names_tenter and named != binary and not env.get("TENTER_RUNTIME"):
        env["TENTER_RUNTIME"] = named
    env["COPILOT_CLI_PATH"] = binary


def _find(program: str) -> str:
    cargo = os.path.expanduser("~/.cargo/bin")
    found = shutil.which(program) or shutil.which(program, path=cargo)
    if found is None:
        raise FileNotFoundError(
            f"The tenter binary was not found ({program}). Install it with "
            "`cargo install --locked --path crates/tenter-cli` in a checkout of "
            "tenter, or set TENTER_BINARY to its path."
        )
    return os.path.abspath(found)
