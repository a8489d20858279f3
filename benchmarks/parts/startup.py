"""What a new user waits for: the command from a wheel, installed by pip in a new environment with empty caches."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HERE, seconds


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


def startup(options):
    with tempfile.TemporaryDirectory() as home:
        programs = Path(home, "env", "bin")
        run(sys.executable, "-m", "venv", programs.parent)
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", home, HERE.parent)
        run(programs / "pip", "install", "--constraint", HERE.parent / "constraints.txt", *Path(home).glob("*.whl"))

        def mirzoo(*arguments):
            return seconds(run, programs / "mirzoo", *arguments, cwd=home, env={"PATH": os.defpath, "HOME": home})

        yield f"`mirzoo --help`: {mirzoo('--help')[0]:.1f} s", True
        for name, should_compile in [("first", True), ("second", False)]:
            time, result = mirzoo("demo", "--out", name)
            compiles = "Compiling" in result.stderr
            text = f"the {name} demo, with its report: {time:.0f} s (at most 90), {'' if compiles else 'not '}compiling"
            yield text, time <= 90 and compiles == should_compile


SPEED = [startup]
