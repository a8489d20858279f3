"""Packs and opens an object only once, and lets messages in both directions point into it.

A chain holds its engine, and through it the model and all data. With the engine as the parcel, only the chain's own
state is packed for each turn.
"""

import io
import pickle
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple, Self
from uuid import uuid4

import cloudpickle

from mirzoo.errors import InputError
from mirzoo.provenance import versions


class Sealed(NamedTuple):
    name: str
    versions: str
    content: bytes


class Parcel:
    """One side's copy of the content. Pickle numbers the objects within it alike when it writes and when it reads."""

    def __init__(self, content: Any, numbered: Iterable[tuple[int, Any]]) -> None:
        self.content, self._objects = content, dict(numbered)
        self._numbers = {id(each): number for number, each in self._objects.items()}

    @classmethod
    def of(cls, content: Any) -> tuple[Self, Sealed]:
        pickler = cloudpickle.Pickler(file := io.BytesIO())
        _dump(pickler, content)
        return cls(content, pickler.memo.copy().values()), Sealed(uuid4().hex, versions(), file.getvalue())

    def pack(self, message: Any) -> bytes:
        numbers = self._numbers

        class Pointing(cloudpickle.Pickler):
            def persistent_id(self, each: Any) -> int | None:
                return numbers.get(id(each))

        _dump(Pointing(file := io.BytesIO()), message)
        return file.getvalue()

    def unpack(self, packed: bytes) -> Any:
        objects = self._objects

        class Following(pickle.Unpickler):
            def persistent_load(self, number: int) -> Any:
                return objects[number]

        return Following(io.BytesIO(packed)).load()


def _dump(pickler: pickle.Pickler, content: Any) -> None:
    try:
        pickler.dump(content)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The work cannot be sent to the executor: {error}. A model function must not hold an open file, a lock "
            "or a connection. Take it out, or run without an executor."
        ) from error


_opening, _latest = threading.Lock(), dict[str, Parcel]()


def opened(sealed: Sealed) -> Parcel:
    """A worker's copy, which it keeps until another parcel comes."""
    with _opening:
        if sealed.name not in _latest:
            if sealed.versions != versions():
                raise InputError(
                    f"A worker has {versions()}, but this program has {sealed.versions}. Their results could differ. "
                    "Start the workers in the same environment as the program."
                )
            _latest.clear()
            unpickler = pickle.Unpickler(io.BytesIO(sealed.content))
            _latest[sealed.name] = Parcel(unpickler.load(), unpickler.memo.copy().items())
        return _latest[sealed.name]
