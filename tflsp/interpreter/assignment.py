"""Assignment and deletion."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING, Any, Final

from tflsp.facts import Assigned, Named
from tflsp.interpreter import attributes, expressions, names, operators, protocols
from tflsp.interpreter.dispatch import handles
from tflsp.ops.convert import native
from tflsp.values import MISSING, UNKNOWN, Array, LibraryObject, PyList, Symbol, Tensor, Value, sized

if TYPE_CHECKING:
    from tflsp.interpreter.machine import Machine

_SHAPE_COMMENT: Final = re.compile(r"tflsp:\s*shape\[((?:\s*(?:None|\d{1,18})\s*,?)*)\]")


@handles(ast.Assign)
def run_assign(m: Machine, node: ast.Assign) -> None:
    value = expressions.evaluate(m, node.value)
    if m.frame.module.comments:
        value = _declared(m, value)
    for target in node.targets:
        assign(m, target, value, listed=True)


@handles(ast.AnnAssign)
def run_annotated(m: Machine, node: ast.AnnAssign) -> None:
    scope = m.frame.scope
    if scope.is_class and isinstance(node.target, ast.Name) and "ClassVar" not in m.frame.statement.text:
        scope.names["__annotated__"] = (*scope.names.get("__annotated__", ()), node.target.id)
    if node.value is not None:
        assign(m, node.target, _declared(m, expressions.evaluate(m, node.value)), listed=True)


@handles(ast.AugAssign)
def run_augmented(m: Machine, node: ast.AugAssign) -> None:
    target = node.target
    # The target's own parts are evaluated once.
    holder = (
        expressions.evaluate(m, target.value) if isinstance(target, (ast.Attribute, ast.Subscript)) else None
    )
    key = expressions.evaluate(m, target.slice) if isinstance(target, ast.Subscript) else None
    m.node = target
    if isinstance(target, ast.Attribute):
        old = attributes.read(m, holder, target.attr)
    elif isinstance(target, ast.Subscript):
        old = operators.get_item(m, holder, key)
    else:
        old = expressions.evaluate(m, target)
    right = expressions.evaluate(m, node.value)
    m.node = node
    value = operators.in_place(m, operators.NAMES[type(node.op)], old, right)
    if isinstance(target, ast.Attribute):
        attributes.write(m, holder, target.attr, value)
        if m.options.shapes:
            _note(m, target, value)
    elif isinstance(target, ast.Subscript):
        operators.set_item(m, holder, key, value)
    else:
        assign(m, target, value, listed=True)


def assign(m: Machine, target: Any, value: Value, listed: bool = False) -> None:
    """Bind a target. `listed` is for assignment statements, whose shapes `tflsp shapes` lists."""
    kind = type(target)
    if kind is ast.Name:
        names.store(m, target.id, value)
    elif kind is ast.Attribute:
        holder = expressions.evaluate(m, target.value)
        m.node = target
        attributes.write(m, holder, target.attr, value)
    elif kind is ast.Subscript:
        holder, key = expressions.evaluate(m, target.value), expressions.evaluate(m, target.slice)
        m.node = target
        operators.set_item(m, holder, key, value)
        return
    else:
        if kind in (ast.Tuple, ast.List):
            _unpack(m, target, value, listed)
        return
    if listed and m.options.shapes:
        _note(m, target, value)


@handles(ast.Delete)
def run_del(m: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        delete(m, target)


def delete(m: Machine, target: ast.expr) -> None:
    match target:
        case ast.Name():
            names.store(m, target.id, MISSING)
        case ast.Attribute():
            attributes.write(m, expressions.evaluate(m, target.value), target.attr, UNKNOWN)
        case ast.Subscript():
            holder, key = expressions.evaluate(m, target.value), expressions.evaluate(m, target.slice)
            if protocols.special(m, holder, "__delitem__", key) is MISSING:
                m.journal.forget(holder)
        case ast.Tuple() | ast.List():
            for element in target.elts:
                delete(m, element)


def _unpack(m: Machine, target: ast.Tuple | ast.List, value: Value, listed: bool) -> None:
    elements = target.elts
    source = protocols.sequence(m, value)
    star = next((i for i, element in enumerate(elements) if type(element) is ast.Starred), None)
    items = source.items
    if items is None or (len(items) != len(elements) if star is None else len(items) < len(elements) - 1):
        each = source.each if items is None else UNKNOWN
        items = tuple(PyList(None, each) if index == star else each for index in range(len(elements)))
    elif star is not None:
        end = len(items) - (len(elements) - star - 1)
        items = (*items[:star], PyList(items[star:end]), *items[end:])
    for element, item in zip(elements, items, strict=True):
        assign(m, element.value if type(element) is ast.Starred else element, item, listed)


def _note(m: Machine, target: ast.expr, value: Value) -> None:
    if isinstance(value, Tensor):
        m.record(Assigned(_name_of(m, target), m.site_of(target), value.shape, value.dtype, value))
    elif isinstance(native(value), LibraryObject):
        m.record(Named(_name_of(m, target), m.site_of(target), native(value)))


def _name_of(m: Machine, target: ast.expr) -> str:
    if isinstance(target, ast.Attribute):
        return f"{_name_of(m, target.value)}.{target.attr}"
    return target.id if isinstance(target, ast.Name) else m.frame.statement.code(target)


def _declared(m: Machine, value: Value) -> Value:
    """The value as a `# tflsp: shape[...]` comment on the statement describes it."""
    comments, statement = m.frame.module.comments, m.frame.statement
    if not comments:
        return value
    for line in range(statement.line, statement.end_line + 1):
        if declared := _SHAPE_COMMENT.search(comments.get(line, "")):
            site = m.site_of(None)
            words = re.findall(r"\w+", declared[1])
            shape = tuple(Symbol() if word == "None" else sized(int(word), site) for word in words)
            known = value if isinstance(value, Tensor) else Tensor()
            tensor = (Array if isinstance(known, Array) else Tensor)(shape, known.dtype)
            tensor.site = site
            return tensor
    return value
