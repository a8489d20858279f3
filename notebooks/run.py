"""Run the notebooks in place, so that they can be read without running them: `make notebooks`."""

import gc
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))


def run(path):
    notebook = nbformat.read(path, as_version=4)
    as_here = [f"--IPKernelApp.exec_lines=import gc; gc.set_threshold{gc.get_threshold()}"]
    client = NotebookClient(notebook, timeout=600, record_timing=False, coalesce_streams=True, extra_arguments=as_here)
    client.execute()
    return notebook


if __name__ == "__main__":
    for path in sys.argv[1:] or NOTEBOOKS:
        nbformat.write(run(path), path)
