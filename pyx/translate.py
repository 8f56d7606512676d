"""Run Cython for the build: python translate.py SOURCE TARGET MODULE.

A performance hint fails the build, since it means that a hot loop takes the GIL.
"""

import subprocess
import sys

DIRECTIVES = "boundscheck=False,wraparound=False,cdivision=True,auto_pickle=False"

source, target, module = sys.argv[1:]
options = ["-3", "--depfile", "--directive", DIRECTIVES, "--module-name", module, "--output-file", target]
cython = subprocess.run([sys.executable, "-m", "cython", *options, source], stderr=subprocess.PIPE, text=True)
sys.stderr.write(cython.stderr)
sys.exit(cython.returncode or "performance hint" in cython.stderr)
