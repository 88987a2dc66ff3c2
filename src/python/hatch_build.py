"""Has configure and make build what the wheel holds."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDED = ["--with-python", "--with-hwloc", "--with-jansson", "--with-png"]


def build(source: Path) -> None:
    """$CONFIGURE_ARGS has more options, such as --with-ucx=DIR."""
    options = shlex.split(os.environ.get("CONFIGURE_ARGS", ""))
    python = f"PYTHON={sys.executable}"
    for command in (
        ["autoreconf", "--install"],
        ["./configure", *NEEDED, "--without-fortran", python, *options],
        ["make", f"-j{len(os.sched_getaffinity(0))}", "python-package", "hem_run"],
    ):
        if not shutil.which(command[0]) and command[0] != "./configure":
            sys.exit(f"hem needs {command[0]} to build: its README lists the packages")
        subprocess.run(command, cwd=source, check=True)


class Make(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # In a copy, which leaves the checkout and its own builds alone.
        self._folder = tempfile.TemporaryDirectory()
        source = Path(self._folder.name, "hem")
        left_out = [name for name in os.listdir(self.root) if name.startswith(("build", "."))]
        shutil.copytree(self.root, source, ignore=lambda at, _: left_out if at == self.root else [])
        build(source)
        platform = sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
        build_data["tag"] = f"cp311-abi3-{platform}"
        build_data["force_include"][str(source / "python/hem")] = "hem"
        build_data["shared_scripts"][str(source / "hem_run")] = "hem_run"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
