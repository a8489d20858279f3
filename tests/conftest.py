import gc
import signal

from mirzoo.cli import GC_THRESHOLDS

gc.set_threshold(*GC_THRESHOLDS)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start out ignoring Ctrl-C


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name != "test_notebooks.py")
