"""Has make build the native module and the command, and adds them to the wheel.

TEGEL_BUILD names make's build folder. CC, CFLAGS and LLVM_CONFIG mean what they do to make.
TEGEL_COMMAND names a build of the command to take in place of the usual one.
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MakeHook(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        editable = version == "editable"
        build = "build" if editable else os.environ.get("TEGEL_BUILD", "build")
        jobs = len(os.sched_getaffinity(0))
        # An outer make's flags name a job server that pip has not passed on.
        environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
        command = ["make", f"-j{jobs}", "python", f"BUILD={build}", f"PYTHON={sys.executable}"]
        if subprocess.run(command, cwd=root, env=environment).returncode != 0:
            sys.exit("make could not build tegel; it says why above")

        built = root / build / "python"
        build_data["pure_python"] = False
        build_data["tag"] = "cp311-abi3-" + sysconfig.get_platform().replace("-", "_")
        build_data["shared_scripts"][os.environ.get("TEGEL_COMMAND", f"{built}/bin/tegel")] = (
            "tegel"
        )
        if not editable:
            build_data["force_include"][str(built / "tegel/_native.abi3.so")] = (
                "tegel/_native.abi3.so"
            )
