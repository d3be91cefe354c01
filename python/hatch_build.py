"""Builds the binaries into the wheel. GOOS and GOARCH choose another platform than this one."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The Linux binaries are static, so they run on any C library.
PLATFORMS = {
    "linux/amd64": "manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}
COMMANDS = {"producer": "embaudit", "worker": "embaudit-worker"}


class Binaries(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building embaudit from its source needs Go 1.26 on the PATH; install Go, or install a wheel")
        platform = "/".join(self.go("env", "GOOS", "GOARCH").split())
        if platform not in PLATFORMS:
            raise RuntimeError(f"embaudit runs on {', '.join(PLATFORMS)}, and not on {platform}")
        build_data.update(pure_python=False, tag=f"py3-none-{PLATFORMS[platform]}")

        self.scratch = tempfile.TemporaryDirectory()
        folder = Path(self.root, "python/embaudit/bin") if version == "editable" else Path(self.scratch.name)
        flags = f"-s -w -X github.com/embaudit/embaudit/internal/version.release=v{self.metadata.version}"
        for source, name in COMMANDS.items():
            self.go("build", "-trimpath", "-ldflags", flags, "-o", str(folder / name), f"./cmd/{source}")
        if version != "editable":
            build_data["force_include"][str(folder)] = "embaudit/bin"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def go(self, *args: str) -> str:
        return subprocess.check_output(["go", *args], cwd=self.root, env=os.environ | {"CGO_ENABLED": "0"}, text=True)
