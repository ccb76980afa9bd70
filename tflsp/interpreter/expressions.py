"""Evaluates expressions."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

from tflsp.interpreter import (
    assignment,
    attributes,
    branches,
    library,
    names,
    operators,
    protocols,
)
from tflsp.interpreter.dispatch import HANDLERS, handles
from tflsp.ops.python import containers
from tflsp.values import (
    MISSING,
    UNKNOWN,
    Array,
    Library,
    PyDict,
    PyList,
    Size,
    Tensor,
    Text,
    Unknown,
    Value,
    any_element,
)

if TYPE_CHECKING:
    from tflsp.interpreter.machine import Machine


# The commonest values of local names, which need no second look.
_READY: Final = frozenset({Unknown, Text, Size, int, float, bool, tuple, type(None)})


def evaluate(m: Machine, node: Any) -> Value:
    kind = type(node)
    if kind is not ast.Name:
        value = HANDLERS.get(kind, _unknown)(m, node)
    elif type(value := m.frame.scope.names.get(node.id, MISSING)) not in _READY:
        value = names.load(m, node.id)
    return value if m.trace is None else m.traced(node, value)


def _unknown(m: Machine, node: ast.AST) -> Value:
    return UNKNOWN


@handles(ast.Attribute)
def _attribute(m: Machine, node: ast.Attribute) -> Value:
    value = evaluate(m, node.value)
    if value is UNKNOWN:
        return UNKNOWN
    m.node = node
    return (library.member if type(value) is Library else attributes.read)(m, value, node.attr)


@handles(ast.Subscript)
def _subscript(m: Machine, node: ast.Subscript) -> Value:
    value = evaluate(m, node.value)
    key = evaluate(m, node.slice)
    m.node = node
    if type(node.slice) is ast.Tuple and any(type(part) is ast.Compare for part in node.slice.elts):
        # A tensor takes what is unknown among several subscripts for a scalar, which a mask is not.
        value = UNKNOWN if isinstance(value, Tensor) and not isinstance(value, Array) else value
    return operators.get_item(m, value, key)


@handles(ast.Slice)
def _slice(m: Machine, node: ast.Slice) -> Value:
    return slice(*[end and evaluate(m, end) for end in (node.lower, node.upper, node.step)])


def _elements(m: Machine, elements: Sequence[ast.expr]) -> PyList:
    items: list[Value] = []
    exact = True
    for element in elements:
        if type(element) is not ast.Starred:
            items.append(evaluate(m, element))
            continue
        spread = protocols.sequence(m, evaluate(m, element.value))
        exact = exact and spread.items is not None
        items += (spread.each,) if spread.items is None else spread.items
    return containers.new_list(items) if exact else PyList(None, any_element(PyList(items)))


@handles(ast.List)
def _list(m: Machine, node: ast.List) -> Value:
    return _elements(m, node.elts)


@handles(ast.Set)
def _set(m: Machine, node: ast.Set) -> Value:
    return containers.new_set(_elements(m, node.elts))


@handles(ast.Tuple)
def _tuple(m: Machine, node: ast.Tuple) -> Value:
    items = _elements(m, node.elts).items
    return UNKNOWN if items is None else items


@handles(ast.Dict)
def _dict(m: Machine, node: ast.Dict) -> Value:
    result = PyDict()
    for written, element in zip(node.keys, node.values, strict=True):
        if written is not None:
            key, value = evaluate(m, written), evaluate(m, element)
            if containers.is_key(key):
                result.entries[key] = value
            else:
                result.is_open = True
        elif isinstance(spread := evaluate(m, element), PyDict) and not spread.is_open:
            result.entries.update(spread.entries)
        else:
            known = spread.entries if isinstance(spread, PyDict) else {}
            result = PyDict({**dict.fromkeys(result.entries, UNKNOWN), **known}, is_open=True)
    return result


@handles(ast.BinOp)
def _binary(m: Machine, node: ast.BinOp) -> Value:
    # Long sums lean to the left; walking them in a loop spares the stack.
    chain = [node]
    while type(left := chain[-1].left) is ast.BinOp:
        chain.append(left)
    value = evaluate(m, left)
    for link in reversed(chain):
        right = evaluate(m, link.right)
        m.node = link
        value = operators.binary(m, operators.NAMES[type(link.op)], value, right)
    return value


@handles(ast.UnaryOp)
def _unary(m: Machine, node: ast.UnaryOp) -> Value:
    if type(node.op) is ast.Not:
        holds = branches.condition(m, node.operand)
        return UNKNOWN if holds is None else not holds
    value = evaluate(m, node.operand)
    m.node = node
    return operators.unary(m, operators.NAMES[type(node.op)], value)


@handles(ast.BoolOp)
def _boolean(m: Machine, node: ast.BoolOp) -> Value:
    value = evaluate(m, node.values[0])
    for right in node.values[1:]:
        holds = protocols.truth(m, value)
        if holds is (type(node.op) is ast.Or):
            break
        value = _this_or(m, value, right) if holds is None else evaluate(m, right)
    return value


def _this_or(m: Machine, value: Value, other: ast.expr) -> Value:
    return branches.either(m, (lambda: value, lambda: evaluate(m, other)))


@handles(ast.Compare)
def _comparison(m: Machine, node: ast.Compare) -> Value:
    left = evaluate(m, node.left)
    result: Value = True
    for index, operator in enumerate(node.ops):
        right = evaluate(m, node.comparators[index])
        m.node = node
        outcome = operators.compare(m, operators.NAMES[type(operator)], left, right)
        if outcome is False or len(node.ops) == 1:
            return outcome
        result = result if outcome is True else UNKNOWN
        left = right
    return result


@handles(ast.IfExp)
def _conditional(m: Machine, node: ast.IfExp) -> Value:
    holds = branches.condition(m, node.test)
    if holds is None:
        paths = lambda: evaluate(m, node.body), lambda: evaluate(m, node.orelse)
        return branches.either(m, paths, branches.inline_tests(m))
    return evaluate(m, node.body if holds else node.orelse)


@handles(ast.NamedExpr)
def _named(m: Machine, node: ast.NamedExpr) -> Value:
    value = evaluate(m, node.value)
    assignment.assign(m, node.target, value)
    return value


@handles(ast.Await)
def _await(m: Machine, node: ast.Await) -> Value:
    evaluate(m, node.value)
    return UNKNOWN
