"""Gathers the licence notices of everything that is linked into tenter's binary."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOTICE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)

# What Zig links in, by the end of the target's name. The paths are in its package.
ZIG_LIBRARIES = {
    "musl": {"musl": "lib/libc/musl/COPYRIGHT"},
    "gnullvm": {"mingw-w64": "lib/libc/mingw/COPYING"},
}
ZIG_RUNTIME = {"Zig's runtime": "LICENSE", "libunwind": "lib/libunwind/LICENSE.TXT"}


def write(target: str, folder: Path) -> None:
    """Writes tenter's licence and the others' into `folder`."""
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for name, file in (*_crate_notices(target), *_zig_notices(target)):
        holders[file.read_text("utf-8", errors="replace").strip()].append(name)
    rule = "=" * 79
    sections = (
        "\n".join((rule, *dict.fromkeys(names), rule, "", text, ""))
        for text, names in holders.items()
    )
    heading = "tenter's binary holds the software below, and SQLite (public domain).\n"
    folder.mkdir(parents=True)
    (folder / "LICENSE-THIRD-PARTY").write_text(
        "\n".join((heading, *sections)), "utf-8"
    )
    shutil.copy(ROOT / "LICENSE", folder)
    shutil.copy(_rust_docs() / "COPYRIGHT-library.html", folder / "LICENSE-RUST.html")


def _crate_notices(target: str) -> Iterator[tuple[str, Path]]:
    for crate in _linked_crates(target):
        name = f"{crate['name']} {crate['version']} ({crate['license']})"
        files = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
        notices = [file for file in files if _is_notice(file)]
        if not notices:
            # This licence, unlike the others, is whole without a line that names the holder.
            if "Apache-2.0" not in (crate["license"] or ""):
                sys.exit(f"{name} comes with no licence file")
            notices = [_rust_docs() / "licenses/Apache-2.0.txt"]
        yield from ((name, file) for file in notices)


def _is_notice(file: Path) -> bool:
    return (
        bool(NOTICE_FILE.match(file.name)) and file.suffix != ".rs" and file.is_file()
    )


def _linked_crates(target: str) -> list[dict[str, Any]]:
    """`cargo metadata` alone would add the crates that only tests and builds use."""
    tree = _output(
        *("cargo", "tree", "--locked", "--package", "tenter-cli", "--target", target),
        *("--edges", "normal,no-proc-macro", "--prefix", "none"),
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = _output(
        *("cargo", "metadata", "--locked", "--format-version", "1"),
        *("--filter-platform", target),
    )
    return [
        crate
        for crate in json.loads(metadata)["packages"]
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def _zig_notices(target: str) -> Iterator[tuple[str, Path]]:
    libraries = ZIG_LIBRARIES.get(target.rpartition("-")[2])
    if not libraries:
        return
    zig = importlib.util.find_spec("ziglang")
    if not zig or not zig.origin:
        sys.exit(f"The notices for {target} come from the Python package ziglang")
    for name, file in (libraries | ZIG_RUNTIME).items():
        yield name, Path(zig.origin).parent / file


def _rust_docs() -> Path:
    return Path(_output("rustc", "--print", "sysroot").strip()) / "share/doc/rust"


def _output(*command: str) -> str:
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
