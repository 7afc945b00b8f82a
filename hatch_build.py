"""Builds the web app into the package, for any distribution and for an editable install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLE = "src/medgate/server/bundle"


class WebApp(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        build_data["artifacts"].append(f"/{BUNDLE}")
        if (root / "PKG-INFO").exists():
            return  # This is a source distribution, which holds the bundle already.
        environ = os.environ | {"WEB_BUNDLE": str(root / BUNDLE)}
        # In a copy, so that a developer's node_modules keeps its linter and type checker.
        with TemporaryDirectory() as folder:
            web = Path(folder, "web")
            shutil.copytree(root / "web", web, ignore=shutil.ignore_patterns("node_modules"))
            for arguments in (["ci", "--omit=dev"], ["run", "build"]):
                command = [sys.executable, web / "npm.py", *arguments]
                subprocess.run(command, env=environ, check=True)
