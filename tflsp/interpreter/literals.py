"""Numbers and strings as written, each remembering its place."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from tflsp.interpreter import expressions
from tflsp.interpreter.dispatch import handles
from tflsp.ops.python import formatting
from tflsp.values import UNKNOWN, Site, Size, Text, Value, composed

if TYPE_CHECKING:
    from tflsp.interpreter.machine import Machine


@handles(ast.Constant)
def constant(m: Machine, node: ast.Constant) -> Value:
    value = node.value
    if type(value) is not str and type(value) is not int:
        return UNKNOWN if type(value) is complex else value
    placed = Text(value) if type(value) is str else Size(value)
    placed.site = Site(m.frame.statement, node, m.frame.caller)
    return placed


@handles(ast.JoinedStr)
def formatted(m: Machine, node: ast.JoinedStr) -> Value:
    pieces = []
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            value = expressions.evaluate(m, part.value)
            spec = formatted(m, part.format_spec) if isinstance(part.format_spec, ast.JoinedStr) else ""
            conversion = None if part.conversion < 0 else chr(part.conversion)
            pieces.append(formatting.format_field(value, conversion, spec))
        elif isinstance(part, ast.Constant):
            pieces.append(constant(m, part))
    if not all(isinstance(piece, str) for piece in pieces):
        return UNKNOWN
    return formatting.bounded(composed("".join(pieces), *pieces))
