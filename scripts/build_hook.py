"""Compiles the kernels into a wheel, for the two highest CPU levels that the building machine can run.

An editable install, or a build with HATCH_BUILD_NO_HOOKS=1, compiles at its first call instead.
"""

import os
import subprocess
import sys
import tempfile

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LEVELS = "from weiseg.kernels.cpu import host_levels; print(*host_levels()[:2])"


class CompileKernels(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            return
        self._folder = tempfile.TemporaryDirectory()
        python = [sys.executable, "-B"]
        levels = subprocess.check_output([*python, "-c", LEVELS], cwd=self.root, text=True).split()
        variables = os.environ | {"NUMBA_CACHE_DIR": self._folder.name, "NUMBA_CPU_FEATURES": ""}
        compilers = [
            subprocess.Popen(
                [*python, "-m", "scripts.run_kernels"],
                cwd=self.root,
                env=variables | {"NUMBA_CPU_NAME": level},
            )
            for level in levels
        ]
        if any([compiler.wait() for compiler in compilers]):  # noqa: C419
            raise RuntimeError("weiseg's kernels could not be compiled")
        build_data["force_include"][self._folder.name] = "weiseg/kernels/compiled"
        # Machine code suits one platform and one version of Python.
        build_data["pure_python"], build_data["infer_tag"] = False, True
