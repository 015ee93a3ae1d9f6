"""Finds the tenter binary, and points the SDK at it."""

import importlib.metadata
import os
import shutil
from collections.abc import Mapping, MutableMapping
from pathlib import Path

_NAME = "tenter.exe" if os.name == "nt" else "tenter"


def binary_path() -> str:
    """The absolute path of tenter's binary, for an SDK to start in the runtime's place.

    It is `TENTER_BINARY`, else the one in this wheel, else the one on `PATH`.
    Raises `FileNotFoundError` if there is none.
    """
    return _choose(os.environ)


def use_tenter(env: MutableMapping[str, str]) -> None:
    """Sets `COPILOT_CLI_PATH`. A runtime that it named becomes the one behind tenter."""
    named = env.get("COPILOT_CLI_PATH", "")
    names_tenter = os.path.basename(named).startswith("tenter")
    binary = _choose(env, named if names_tenter else None)
    if named and not names_tenter and named != binary and not env.get("TENTER_RUNTIME"):
        env["TENTER_RUNTIME"] = named
    env["COPILOT_CLI_PATH"] = binary


def _choose(env: Mapping[str, str], named: str | None = None) -> str:
    program = env.get("TENTER_BINARY") or named or _packaged() or _NAME
    cargo = os.path.expanduser("~/.cargo/bin")
    found = shutil.which(program) or shutil.which(program, path=cargo)
    if found is None:
        raise FileNotFoundError(
            f"The tenter binary was not found ({program}). Install it with "
            "`cargo install --locked --path crates/tenter-cli` in a checkout of "
            "tenter, or set TENTER_BINARY to its path."
        )
    return os.path.abspath(found)


def _packaged() -> str | None:
    """The installer chose the folder for the wheel's command, and recorded it."""
    site = Path(__file__).parent.parent
    for wheel in importlib.metadata.distributions(name="tenter", path=[str(site)]):
        recorded = [site / file for file in wheel.files or [] if file.name == _NAME]
        # `pip install --target` moves the command here after it has written the record.
        for file in (site / "bin" / _NAME, *recorded):
            if file.is_file():
                return str(file.resolve())
    return None
