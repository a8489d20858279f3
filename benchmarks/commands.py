"""Whole commands, each timed in a process of its own."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import xarray as xr
from harness import data_folder

import mirzoo as mz


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the most that was resident, in the process and its children
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s, {self.gigabytes:.1f} GB"


def measured(*command: object) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
            time.sleep(0.1)
        elapsed = time.perf_counter() - start
        output.seek(0)
        if process.returncode:
            raise RuntimeError(output.read())
        return Cost(elapsed, peak / 1e9, output.read())


def mirzoo(*arguments: object) -> Cost:
    return measured(Path(sys.executable).with_name("mirzoo"), *arguments)


def on_real_data(options: argparse.Namespace, data: str, files: str, *arguments: str) -> tuple[Cost, xr.DataTree]:
    """Run a command on a data set, and open its fit. Each word of `files` is an option and the stem of its file."""
    folder = data_folder(options, data)
    given = [f"--{name}={next(folder.glob(f'{name}.csv*'))}" for name in files.split()]
    given += [f"--cores={options.cores}"] if options.cores else []
    with tempfile.TemporaryDirectory() as out:
        return mirzoo(*arguments, *given, f"--out={out}"), mz.load(Path(out) / "fit.nc")
