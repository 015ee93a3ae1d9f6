"""What npm and pip call each of Rust's targets. Run with targets, it checks them."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    os: str
    """Node's `process.platform`."""
    cpu: str
    """Node's `process.arch`."""
    wheel_tag: str

    @property
    def npm_package(self) -> str:
        return f"tenter-{self.os}-{self.cpu}"

    @property
    def program(self) -> str:
        return "tenter.exe" if self.os == "win32" else "tenter"


def _static_linux(cpu: str, machine: str) -> Platform:
    """A static binary needs no C library, so one wheel serves both glibc and musl."""
    systems = ("manylinux2014", "manylinux_2_17", "musllinux_1_1")
    return Platform("linux", cpu, ".".join(f"{name}_{machine}" for name in systems))


PLATFORMS = {
    "x86_64-unknown-linux-musl": _static_linux("x64", "x86_64"),
    "aarch64-unknown-linux-musl": _static_linux("arm64", "aarch64"),
    "x86_64-apple-darwin": Platform("darwin", "x64", "macosx_10_12_x86_64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-gnullvm": Platform("win32", "x64", "win_amd64"),
    # These need the C library of the machine that built them. PyPI refuses such wheels.
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "linux_x86_64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "linux_aarch64"),
}


def check(targets: list[str]) -> None:
    """Exits unless each target is known, and has an npm package to itself."""
    if unknown := [target for target in targets if target not in PLATFORMS]:
        sys.exit(f"Unknown target {unknown[0]}. The targets: {', '.join(PLATFORMS)}")
    names = [PLATFORMS[target].npm_package for target in targets]
    if shared := [name for name in names if names.count(name) > 1]:
        sys.exit(f"Two of the targets would both be the npm package {shared[0]}")


if __name__ == "__main__":
    check(sys.argv[1:])
