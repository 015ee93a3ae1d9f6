"""Packs built binaries as npm packages, wheels and archives. scripts/release runs it."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import notices
import platforms
from platforms import PLATFORMS, Platform

ROOT = Path(__file__).resolve().parent.parent
CARGO = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))
VERSION: str = CARGO["workspace"]["package"]["version"]
COMPLETIONS = {
    "bash": "tenter.bash",
    "zsh": "_tenter",
    "fish": "tenter.fish",
    "powershell": "tenter.ps1",
}
CHECKSUMS = "SHA256SUMS"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenter", type=Path, required=True, help="one that runs here")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("binaries", metavar="TARGET=BINARY", nargs="+")
    args = parser.parse_args()
    binaries = [pair.split("=", 1) for pair in args.binaries]
    platforms.check([target for target, _ in binaries])

    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        packed = stage / "packed"
        packed.mkdir()
        manual = write_manual(args.tenter.resolve(), stage / "manual")
        for target, binary in binaries:
            platform, payload = PLATFORMS[target], stage / target / "payload"
            notices.write(target, payload)
            shutil.copy(binary, payload / platform.program)
            pack_npm_binary(platform, payload, packed)
            pack_wheel(platform, payload, packed)
            pack_archive(target, payload, manual, packed)
        pack_npm([PLATFORMS[target] for target, _ in binaries], stage / "npm", packed)
        write_checksums(packed)
        replace_packages(args.out, packed)


def write_manual(tenter: Path, folder: Path) -> Path:
    shutil.copytree(ROOT / "docs", folder / "docs")
    for page in ("README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / page, folder)
    # The manual links to these for formats and exact rules.
    for notes in ROOT.glob("crates/**/README.md"):
        beside = folder / notes.parent.relative_to(ROOT)
        beside.mkdir(parents=True, exist_ok=True)
        shutil.copy(notes, beside)
    # In the user's own home, a later tenter would become the one that their hooks run.
    env = os.environ | {"TENTER_HOME": str(folder.with_name("home"))}
    subprocess.check_call([tenter, "man", folder / "man1"], env=env)
    (folder / "completions").mkdir()
    for shell, name in COMPLETIONS.items():
        script = subprocess.check_output([tenter, "completions", shell], env=env)
        (folder / "completions" / name).write_bytes(script)
    return folder


def pack_npm_binary(platform: Platform, payload: Path, out: Path) -> None:
    manifest = {
        "name": platform.npm_package,
        "description": f"tenter's binary for {platform.os} on {platform.cpu}",
        "license": "MIT",
        "os": [platform.os],
        "cpu": [platform.cpu],
        # Yarn would keep it in a zip file, from which it cannot be run.
        "preferUnplugged": True,
    }
    npm_pack(shutil.copytree(payload, payload.with_name("npm")), manifest, out)


def pack_npm(built: list[Platform], folder: Path, out: Path) -> None:
    shutil.copytree(ROOT / "packages/node", folder)
    shutil.copy(ROOT / "LICENSE", folder)
    manifest = json.loads((folder / "package.json").read_text("utf-8"))
    # Straight from the checkout the package has no binary, and must not hide one on PATH.
    manifest["bin"] = {"tenter": "launcher.cjs"}
    manifest["optionalDependencies"] = {each.npm_package: VERSION for each in built}
    npm_pack(folder, manifest, out)


def npm_pack(folder: Path, manifest: dict[str, Any], out: Path) -> None:
    text = json.dumps(manifest | {"version": VERSION}, indent=2)
    (folder / "package.json").write_text(text + "\n", "utf-8")
    pack = ["npm", "pack", "--loglevel", "error", "--pack-destination", str(out)]
    subprocess.check_call(pack, cwd=folder, stdout=subprocess.DEVNULL)


def pack_wheel(platform: Platform, payload: Path, out: Path) -> None:
    source = shutil.copytree(ROOT / "packages/python", payload.with_name("python"))
    for licence in payload.glob("LICENSE*"):
        shutil.copy(licence, source)
    env = os.environ | {
        "TENTER_WHEEL_BINARY": str(payload / platform.program),
        "TENTER_WHEEL_PLATFORM": platform.wheel_tag,
    }
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.check_call([*pip, "wheel", "--no-deps", "-w", out, source], env=env)


def pack_archive(target: str, payload: Path, manual: Path, out: Path) -> None:
    folder = shutil.copytree(payload, payload.with_name(f"tenter-{VERSION}-{target}"))
    shutil.copytree(manual, folder, dirs_exist_ok=True)
    kind = "zip" if PLATFORMS[target].os == "win32" else "gztar"
    shutil.make_archive(
        str(out / folder.name), kind, folder.parent, folder.name, owner="root"
    )


def write_checksums(folder: Path) -> None:
    lines = [
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
        for file in sorted(folder.iterdir())
    ]
    (folder / CHECKSUMS).write_text("".join(lines), "utf-8")


def replace_packages(out: Path, packed: Path) -> None:
    """Removes only what the last run listed, so that no other file in `out` is lost."""
    out.mkdir(parents=True, exist_ok=True)
    if (out / CHECKSUMS).exists():
        listed = (out / CHECKSUMS).read_text("utf-8").split()
        for file in out.glob("tenter-*"):
            if file.name in listed:
                file.unlink()
    for file in sorted(packed.iterdir()):
        print(shutil.move(file, out / file.name))


if __name__ == "__main__":
    main()
