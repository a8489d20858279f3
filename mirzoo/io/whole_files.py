"""Writing files so that an error, a full disk or a kill at any moment leaves either the old ones or the new ones.

Files are written in a hidden stage, inside the folder that they are for. One file then moves in by a rename. Several
cannot, so each name first becomes a link through the stage's `current`, and the one rename that turns `current` from
`old` to `new` changes them all. The files then take the links' places. The next write to the folder finishes or clears
the stage of a process that was killed.
"""

import os
import platform
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from zlib import crc32

import psutil

from mirzoo.errors import InputError

# A caller that sets this to a list learns which files were saved, even if Ctrl-C comes just then.
MOVED_IN: ContextVar[list[Path]] = ContextVar("moved_in")


@contextmanager
def whole_file(path: str | os.PathLike[str], overwrite: bool, example: str) -> Iterator[Path]:
    """Check the path, then give a place to write the file. It moves in if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give a file name, such as {Path(path) / example}.")
    if target.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass overwrite=True to replace it.")
    with ExitStack() as ending, _stage(target.parent, path) as stage:
        draft = stage / "new" / target.name
        yield draft
        _flush(draft)
        ending.enter_context(_ctrl_c_delayed())
        draft.replace(target)
        MOVED_IN.get([]).append(target)


@contextmanager
def whole_files(folder: Path, outdated: Callable[[], Iterable[str]]) -> Iterator[Path]:
    """Give a place to write files. If the block succeeds they all move in, and the files that `outdated` names go."""
    with ExitStack() as ending, _stage(folder, f"the results to {folder}") as stage:
        yield stage / "new"
        for path in [*(stage / "new").iterdir(), stage / "new"]:
            _flush(path)
        ending.enter_context(_ctrl_c_delayed())
        new = _names_in(stage / "new")
        earlier = {name for name in [*outdated(), *new] if (folder / name).exists()}
        for source, target in _by_links(stage, earlier) or _one_by_one(stage, earlier):
            source.replace(target)
        MOVED_IN.get([]).extend(folder / name for name in new)


def clear_abandoned(folder: Path) -> None:
    """Tidy up after this machine's processes that were killed while they wrote to the folder."""
    for stage in folder.glob(f"{_prefix()}-*-*"):
        with suppress(OSError, ValueError):  # another user's, or another process is clearing it
            if not psutil.pid_exists(int(stage.name.split("-")[2])):
                _settle(stage)


@contextmanager
def _ctrl_c_delayed() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, so that it cannot leave links and a stage behind."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    pressed: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _prefix() -> str:
    """The same for all processes that can see one another. On a shared disk, others' stages may be in use."""
    place = platform.node() + Path("/proc/self/ns/pid").resolve().name
    return f".mirzoo-{crc32(os.fsencode(place)):08x}"


@contextmanager
def _stage(folder: Path, what: object) -> Iterator[Path]:
    stage = folder / f"{_prefix()}-{os.getpid()}-{secrets.token_hex(4)}"
    created = [path for path in [folder, *folder.parents] if not path.exists()]
    try:
        clear_abandoned(folder)
        (stage / "new").mkdir(parents=True)
        yield stage
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(error.errno, f"Cannot write {what}: {reason}. Nothing was replaced.") from error
    finally:
        if stage.is_dir():
            _settle(stage)
        for path in created:
            with suppress(OSError):  # it holds results
                path.rmdir()


def _by_links(stage: Path, earlier: set[str]) -> list[tuple[Path, Path]]:
    """The renames of which only the last changes what the folder's names show; none if the disk has no links."""
    names = sorted(earlier | _names_in(stage / "new"))
    if os.name != "posix":
        return []
    try:
        (stage / "old").mkdir()
        (stage / "links").mkdir()
        for name in names:
            (stage / "links" / name).symlink_to(Path(stage.name, "current", name))
        for name in earlier:
            (stage / "old" / name).hardlink_to((stage.parent / name).resolve())
        (stage / "next").symlink_to("new")
        (stage / "current").symlink_to("old")
    except OSError:
        return []
    _flush(stage / "old")
    return [*((stage / "links" / name, stage.parent / name) for name in names), (stage / "next", stage / "current")]


def _one_by_one(stage: Path, earlier: set[str]) -> list[tuple[Path, Path]]:
    """The renames that take every old file out before any new one comes in, so that the sets are never mixed."""
    (stage / "aside").mkdir()
    return [*((stage.parent / name, stage / "aside" / name) for name in earlier), (stage / "new", stage / "current")]


def _settle(stage: Path) -> None:
    """Put the files that count in their places, wherever the work stopped, and remove the stage."""
    folder = stage.parent

    def is_linked(name: str) -> bool:
        return (folder / name).is_symlink() and (folder / name).readlink().parts[0] == stage.name

    counting = stage / "current" if (stage / "current").exists() else stage / "aside"
    for name in _names_in(counting):
        if is_linked(name) or ((stage / "aside").exists() and not (folder / name).exists()):
            (counting / name).replace(folder / name)
    for name in filter(is_linked, _names_in(stage / "old") | _names_in(stage / "new")):
        (folder / name).unlink()
    _flush(folder)
    with suppress(OSError):  # the results are in place, and a later write tries again
        if (stage / "aside").exists():
            shutil.rmtree(stage / "aside")  # first: without `current`, what was set aside would come back
        shutil.rmtree(stage)


def _names_in(folder: Path) -> set[str]:
    """Not by `glob`, which takes a folder that it fails to read for an empty one."""
    return {path.name for path in folder.iterdir()} if folder.exists() else set()


def _flush(path: Path) -> None:
    """Wait for the disk. A network disk may only now say that it is full."""
    if path.is_dir():
        with suppress(OSError):  # not every system can flush a folder
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
    else:
        with path.open("ab") as file:
            os.fsync(file.fileno())
