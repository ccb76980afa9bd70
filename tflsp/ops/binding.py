"""Binds a call's arguments to an op's parameters, converting each by its annotation.

| annotation | the op gets | from Unknown |
|---|---|---|
| `Value`, `object` | the value as it is | Unknown |
| `Tensor` | a tensor; numbers and nested lists are converted | a tensor of unknown shape |
| `ArrayLike` | an array, converted as NumPy does | an array of unknown shape |
| `Dim`, `Shape`, `DType` | what `convert.as_dim`, `as_shape`, `as_dtype` give | None |
| `int`, `float`, `bool`, `str` | a known one | not modelled |
| `tuple[int, ...]` | known integers, from a list, tuple or constant vector | not modelled |
| `list[Tensor]`, `list[Value]` | the elements of a sequence of known length | not modelled |
| a value class, such as `Dataset` | an object of it, or the one under a user's subclass | not modelled |

`A | B` takes the first that fits. "Not modelled" makes the call return Unknown without running the op.
A `name=` keyword is dropped if the op does not list it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Final

from tflsp.ops import convert
from tflsp.ops.errors import NotModelled
from tflsp.values import MISSING, Value

# Returns MISSING for a value that does not fit.
_Converter = Callable[[Value], Value]


def _or_missing(converter: _Converter) -> _Converter:
    return lambda value: MISSING if (result := converter(value)) is None else result


def _of_class(kind: type) -> _Converter:
    return lambda value: found if isinstance(found := convert.native(value), kind) else MISSING


_CONVERTERS: Final[dict[str, _Converter]] = {
    "None": lambda value: None if value is None else MISSING,
    "Tensor": lambda value: MISSING if value is None else convert.as_tensor(value),
    "ArrayLike": lambda value: MISSING if value is None else convert.as_array(value),
    "Dim": convert.as_dim,
    "Shape": convert.as_shape,
    "DType": convert.as_dtype,
    "int": _or_missing(convert.as_int),
    "float": _or_missing(convert.as_number),
    "bool": lambda value: bool(value) if value is None or isinstance(value, int) else MISSING,
    "str": lambda value: value if isinstance(value, str) else MISSING,
    "tuple[int, ...]": _or_missing(convert.as_ints),
    "list[Value]": _or_missing(convert.as_items),
    "list[Tensor]": _or_missing(convert.as_tensors),
}


def _converter(annotation: str, scope: Mapping[str, Any]) -> _Converter | None:
    if annotation in ("Value", "object"):
        return None
    options = sorted(annotation.split(" | "), key=lambda option: option != "None")
    converters = [_CONVERTERS.get(option) or _of_class(scope[option]) for option in options]
    if len(converters) == 1:
        return converters[0]

    def first_fit(value: Value) -> Value:
        for converter in converters:
            if (result := converter(value)) is not MISSING:
                return result
        return MISSING

    return first_fit


class Signature:
    """An op's parameters. Its module must use `from __future__ import annotations`."""

    def __init__(self, model: Callable[..., Value]) -> None:
        parameters = list(inspect.signature(model).parameters.values())
        self.takes_context = bool(parameters) and parameters[0].name == "ctx"
        scope = getattr(model, "func", model).__globals__
        self._positional: dict[str, int] = {}
        self._converted: list[tuple[int, _Converter]] = []
        self._named: dict[str, _Converter | None] = {}
        self._required: list[tuple[int, str]] = []
        self._rest: Value = MISSING
        self._options: Value = MISSING
        for parameter in parameters[self.takes_context :]:
            self._add(parameter, _converter(parameter.annotation, scope))

    def _add(self, parameter: inspect.Parameter, converter: _Converter | None) -> None:
        if parameter.kind is parameter.VAR_POSITIONAL:
            self._rest = converter
        elif parameter.kind is parameter.VAR_KEYWORD:
            self._options = converter
        else:
            if converter is convert.as_dtype and isinstance(default := parameter.default, str):
                converter = lambda value: convert.as_dtype(value, default)  # noqa: E731
            keyword_only = parameter.kind is parameter.KEYWORD_ONLY
            if parameter.default is parameter.empty:
                self._required.append((1 << 30 if keyword_only else len(self._positional), parameter.name))
            if not keyword_only:
                if converter is not None:
                    self._converted.append((len(self._positional), converter))
                self._positional[parameter.name] = len(self._positional)
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                self._named[parameter.name] = converter

    def bind(
        self, args: tuple[Value, ...], kwargs: Mapping[str, Value]
    ) -> tuple[list[Value], dict[str, Value]]:
        """The converted arguments. Raises NotModelled if they do not fit."""
        count, room = len(args), len(self._positional)
        if count > room and self._rest is MISSING:
            raise NotModelled
        for position, name in self._required:
            if position >= count and name not in kwargs:
                raise NotModelled
        positional = list(args)
        for index, converter in self._converted:
            if index >= count:
                break
            if (value := converter(args[index])) is MISSING:
                raise NotModelled
            positional[index] = value
        if count > room and self._rest is not None:
            positional[room:] = [_convert(self._rest, value) for value in args[room:]]
        named = {}
        for name, value in kwargs.items():
            if name in self._named:
                if self._positional.get(name, count) < count:
                    raise NotModelled
                named[name] = _convert(self._named[name], value)
            elif self._options is not MISSING:
                named[name] = _convert(self._options, value)
            elif name != "name":
                raise NotModelled
        return positional, named


def _convert(converter: _Converter | None, value: Value) -> Value:
    if converter is not None and (value := converter(value)) is MISSING:
        raise NotModelled
    return value
