"""Lets several commands share a group of options, and take them as one object."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar


class OptionGroup:
    """A class whose constructor's parameters are options."""

    gives_way: ClassVar[bool] = False  # whether it goes without those options whose names the command has already


def grouped_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the options of each group among the command's parameters, in that parameter's place."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in own.items()
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, OptionGroup)
    }
    fields = {name: inspect.signature(groups[name]).parameters if name in groups else {name: own[name]} for name in own}
    for name in [name for name, group in groups.items() if group.gives_way]:
        taken = {option for other in fields if other != name for option in fields[other]}
        fields[name] = {option: field for option, field in fields[name].items() if option not in taken}

    @wraps(command)
    def expanded(**options: Any) -> None:
        built = {name: group(**{field: options.pop(field) for field in fields[name]}) for name, group in groups.items()}
        command(**built, **options)

    parameters = [field.replace(kind=field.KEYWORD_ONLY) for group in fields.values() for field in group.values()]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
