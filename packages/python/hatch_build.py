"""Puts a built binary into the wheel as the `tenter` command, if the release names one."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddBinary(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if binary := os.environ.get("TENTER_WHEEL_BINARY"):
            build_data["shared_scripts"] = {binary: os.path.basename(binary)}
            build_data["tag"] = f"py3-none-{os.environ['TENTER_WHEEL_PLATFORM']}"
            build_data["pure_python"] = False
