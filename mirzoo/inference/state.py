"""The state of a chain: the numbers that change as it runs, apart from the model and data that do not."""

from typing import Any, ClassVar


class Stateful:
    """`STATE` names each attribute that a step changes, so that a new object can go on where another stopped.

    Such an attribute holds plain values, a generator, or other `Stateful` objects, but nothing of the model.
    """

    STATE: ClassVar[tuple[str, ...]] = ()

    def get_state(self) -> dict[str, Any]:
        return {name: _state_of(getattr(self, name)) for name in self.STATE}

    def set_state(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            own = getattr(self, name)
            if isinstance(own, Stateful):
                own.set_state(value)
            elif _are_stateful(own):
                for part, part_state in zip(own, value, strict=True):
                    part.set_state(part_state)
            else:
                setattr(self, name, value)


def _are_stateful(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Stateful)


def _state_of(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.get_state()
    return [part.get_state() for part in value] if _are_stateful(value) else value
