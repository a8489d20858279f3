"""`--model`, `--priors` and the models' own options, which are made from the model functions' plain parameters."""

import inspect
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin

import mirzoo as mz
from mirzoo.catalogue import Entry, entries_in
from mirzoo.cli.options import OptionGroup, given, modelling
from mirzoo.cli.running import Running
from mirzoo.errors import InputError

_BUILT_IN = [*entries_in("models"), *entries_in("methods")]
_METAVARS = {str: "TEXT", int: "N", float: "NUMBER"}
_NO_NAMES = "none"


class ModelChoice(OptionGroup):
    """One of `choices`, with the options that it was given. Nothing is imported until `function` is called."""

    drops_duplicates = True
    choices: ClassVar[dict[str, Entry]]
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(cls, choices: list[Entry], default: str) -> None:
        cls.choices = {entry.name: entry for entry in sorted(choices, key=lambda entry: entry.name != default)}
        model = Annotated[Literal[*cls.choices], _one_of("The model or method.", cls.choices)]  # type: ignore[valid-type]
        priors = Annotated[
            Path | None,
            modelling("TOML file of priors that replace the defaults.", metavar="FILE", exists=True, dir_okay=False),
        ]
        own = _own_options(list(cls.choices.values()), taken=("model", "priors", "help"))
        cls.__signature__ = inspect.Signature([_option("model", model, default), _option("priors", priors), *own])

    def __init__(self, model: str, **options: Any) -> None:
        self._entry, self._options = self.choices[model], given(**options)
        self.require(**self._options)

    def takes(self, name: str) -> bool:
        return name in self._entry.parameters

    @property
    def is_method(self) -> bool:
        return self._entry in entries_in("methods")

    def require_suited(self, running: Running) -> None:
        """Refuse a sampler's options for a method at once. `analyze` would do so only after running it."""
        if self.is_method and (unused := given(engine=running.engine, draws=running.draws, chains=running.chains)):
            raise InputError(
                f"The method {self._entry.name} has no chains to run, so --{min(unused)} does not apply. Leave it out."
            )

    def require(self, **options: Any) -> None:
        """Refuse any of these options that is given, and that the model does not take."""
        for name in given(**options):
            if not self.takes(name):
                takers = [entry.name for entry in self.choices.values() if name in entry.parameters]
                raise InputError(
                    f"--{name.replace('_', '-')} does not apply to the model {self._entry.name}. "
                    f"Leave it out, or choose --model {' or '.join(takers)}."
                )

    def files(self) -> list[Path]:
        return [value.expanduser() for value in self._options.values() if isinstance(value, Path)]

    def function(self, **from_command: Any) -> "partial[Any]":
        """The model function with its options, those that name a file having been read."""
        options = given(**from_command, **self._options)
        priors = options.pop("priors", None)
        options |= {name: _names_in(value) for name, value in self._options.items() if self._is_list(name)}
        return partial(self._entry.function(), **options, **given(priors=priors and mz.read_priors(priors)))

    def _is_list(self, name: str) -> bool:
        return self._entry.parameters[name].kind == Iterable[str]


def _own_options(entries: list[Entry], taken: Collection[str]) -> Iterator[inspect.Parameter]:
    """An option for each plain parameter. Models that share its name share its type, and the first explains it."""
    takers: dict[str, list[Entry]] = {}
    for entry in entries:
        for name, parameter in entry.parameters.items():
            if parameter.kind and name not in taken:
                takers.setdefault(name, []).append(entry)
    for name, its_takers in takers.items():
        parameters = [entry.parameters[name] for entry in its_takers]
        kind, meaning = parameters[0].kind, next((each.meaning for each in parameters if each.meaning), "")
        text = f"For {', '.join(entry.name for entry in its_takers)}. {meaning}".rstrip()
        if get_origin(kind) is Literal:
            option = _one_of(text, get_args(kind))
        elif kind == Iterable[str]:
            kind, option = Path, modelling(f"{text} One a line, or give `none`.", metavar="FILE")
        else:
            option = modelling(text, metavar=_METAVARS.get(kind), min=0 if kind is int else None)
        yield _option(name, Annotated[kind | None, option])


def _one_of(text: str, choices: Iterable[str]) -> Any:
    """The choices stand in the text, since a long list in the column of types would squeeze every option's."""
    return modelling(f"{text} Choose from: {', '.join(choices)}.", metavar="NAME")


def _option(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _names_in(path: Path) -> list[str]:
    from mirzoo.io.tables.files import read_names

    return [] if str(path) == _NO_NAMES else read_names(path)


class PairModel(
    ModelChoice,
    choices=[entry for entry in _BUILT_IN if "labels" not in entry.parameters],
    default="robust",
):
    """A model or method that judges miRNA-gene pairs."""


class CurveModel(
    ModelChoice,
    choices=[entry for entry in _BUILT_IN if "labels" in entry.parameters],
    default="parker",
):
    """One that classifies genes by their time curves. It takes `labels`, and the other options of `time_curves`."""
