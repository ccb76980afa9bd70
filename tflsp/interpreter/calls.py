"""Calls any value."""

from __future__ import annotations

import ast
from itertools import takewhile
from typing import TYPE_CHECKING

from tflsp.interpreter import attributes, classes, expressions, functions, library, managers, protocols
from tflsp.interpreter.dispatch import handles
from tflsp.interpreter.signatures import MORE, MORE_KEYWORDS
from tflsp.ops.convert import as_items
from tflsp.ops.registry import Op
from tflsp.values import (
    MAX_ITEMS,
    MISSING,
    UNKNOWN,
    Array,
    Class,
    Descriptor,
    Function,
    Instance,
    Library,
    LibraryObject,
    Native,
    Partial,
    PyDict,
    PyList,
    Site,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from tflsp.interpreter.machine import Machine


@handles(ast.Call)
def evaluate_call(m: Machine, node: ast.Call) -> Value:
    callee = node.func
    if type(callee) is ast.Attribute:
        receiver = expressions.evaluate(m, callee.value)
        m.node = callee
        read = library.member if type(receiver) is Library else attributes.read
        function = UNKNOWN if receiver is UNKNOWN else read(m, receiver, callee.attr)
        if function is UNKNOWN and attributes.may_change_receiver(receiver, callee.attr):
            function = Partial(UNKNOWN, (receiver,))
        if m.trace is not None:
            m.traced(callee, function)
        reshapes = receiver is UNKNOWN and callee.attr == "reshape"
    else:
        reshapes = False
        function = expressions.evaluate(m, callee)
    args: list[Value] = []
    kwargs: dict[str, Value] = {}
    for argument in node.args:
        if type(argument) is ast.Starred:
            args += _spread(protocols.sequence(m, expressions.evaluate(m, argument.value)))
        else:
            args.append(expressions.evaluate(m, argument))
    for keyword in node.keywords:
        value = expressions.evaluate(m, keyword.value)
        if keyword.arg is not None:
            kwargs[keyword.arg] = value
            continue
        if isinstance(value, PyDict):
            kwargs.update((str(key), item) for key, item in value.entries.items())
        if not isinstance(value, PyDict) or value.is_open:
            kwargs[MORE_KEYWORDS] = UNKNOWN
    m.node = node
    if reshapes and not kwargs and m.dialect.numpy_only and _spells_shape(args):
        # Data that came from a file or from code that was not followed has this shape from here on.
        function = attributes.read(m, Array(), "reshape")
    return call(m, function, tuple(args), kwargs)


def _spells_shape(args: list[Value]) -> bool:
    """Whether these are the sizes given to an array's `reshape`, and not a module's array and its shape."""
    sizes = as_items(args[0]) if len(args) == 1 else args
    return (
        sizes is not None
        and len(sizes) > 1
        and all(isinstance(size, (int, Unknown)) for size in sizes)
        and any(isinstance(size, int) and size > 0 for size in sizes)
    )


def _spread(sequence: PyList) -> tuple[Value, ...]:
    if sequence.items is not None:
        return sequence.items
    if sequence.length is None or sequence.length > MAX_ITEMS:
        return (MORE,)
    return (sequence.each,) * sequence.length


def call(m: Machine, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    # Class patterns are slow, and these are most calls.
    if type(function) is Library:
        return library.call_name(m, function, args, kwargs)
    if type(function) is Partial:
        given = {**function.kwargs, **kwargs} if function.kwargs else kwargs
        return call(m, function.function, (*function.args, *args), given)
    if type(function) is Function:
        return functions.call_function(m, function, args, kwargs)
    if type(function) is Op:
        return library.call_op(m, function, args, kwargs)
    match function:
        case Unknown():
            pass
        case Class():
            return classes.instantiate(m, function, args, kwargs)
        case Native():
            return library.call_native(m, function, args, kwargs)
        case Descriptor(kind="staticmethod"):
            return call(m, function.function, args, kwargs)
        case Instance() | LibraryObject():
            if (method := attributes.special_method(m, function, "__call__")) is not MISSING:
                return call(m, method, args, kwargs)
    _excuse_failing_callbacks(m, args)
    return library.unmodelled(m, None, args, kwargs)


def _excuse_failing_callbacks(m: Machine, args: tuple[Value, ...]) -> None:
    """`assertRaises(Error, f)` says that `f` fails on purpose, so it is not to be run by itself later."""
    for value in args:
        if type(value) is Function and managers.EXPECTS_ERROR.search(m.frame.statement.text):
            m.called.add(value.code.statement)


def argument_site(site: Site, position: int | None, keyword: str | None) -> Site:
    if not isinstance(site.node, ast.Call):
        return site
    plain = list(takewhile(lambda argument: type(argument) is not ast.Starred, site.node.args))
    named = [argument.value for argument in site.node.keywords if keyword and argument.arg == keyword]
    found = (plain[position : position + 1] if position is not None and position >= 0 else []) or named
    return Site(site.statement, found[0], site.caller) if found else site
