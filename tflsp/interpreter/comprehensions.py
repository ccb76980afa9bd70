"""List, set and dictionary comprehensions, and generator expressions, which are run at once."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from tflsp.interpreter import assignment, branches, expressions, loops
from tflsp.interpreter.dispatch import handles
from tflsp.interpreter.frames import Scope
from tflsp.ops.python import containers
from tflsp.values import MISSING, UNKNOWN, PyList, Stream, Value, join_all

if TYPE_CHECKING:
    from tflsp.interpreter.machine import Machine

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Collector:
    """Gathers what a comprehension or generator produces, and notices when the count is not certain."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self._loops, self._choices = len(m.loops), len(m.choices)
        self._items: list[Value] = []
        self.exact = True

    def add(self, value: Value) -> None:
        m = self._m
        if len(m.choices) > self._choices or any(loop.summarised for loop in m.loops[self._loops :]):
            self.exact = False
        self._items.append(value)

    def result(self, kind: type[PyList], length: int | None = None) -> PyList:
        if self.exact and containers.fits(self._items):
            return kind(self._items)
        each = join_all(self._items)
        return kind(None, UNKNOWN if each is MISSING else each, length)


@handles(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
def evaluate(m: Machine, node: Comprehension) -> Value:
    if isinstance(node.value if isinstance(node, ast.DictComp) else node.elt, ast.Starred | None):
        return UNKNOWN  # `[*row for row in rows]`
    frame, clauses = m.frame, node.generators
    collector = Collector(m)

    def produce() -> None:
        if isinstance(node, ast.DictComp):
            collector.add((expressions.evaluate(m, node.key), expressions.evaluate(m, node.value)))
        else:
            collector.add(expressions.evaluate(m, node.elt))

    source = expressions.evaluate(m, clauses[0].iter)
    outer = frame.scope
    frame.scope = Scope(outer, {})
    try:
        length, complete = _run_clause(m, clauses, source, produce)
    finally:
        frame.scope = outer
    collector.exact = collector.exact and complete
    plain = len(clauses) == 1 and not clauses[0].ifs
    result = collector.result(Stream if type(node) is ast.GeneratorExp else PyList, length if plain else None)
    if type(node) is ast.SetComp:
        return containers.new_set(result)
    return containers.dict_of_pairs(result) if type(node) is ast.DictComp else result


def _run_clause(
    m: Machine, clauses: list[ast.comprehension], source: Value, produce: Callable[[], None]
) -> tuple[int | None, bool]:
    """The number of passes, and whether each was run by itself."""
    clause, inner, complete = clauses[0], clauses[1:], True

    def rest(tests: list[ast.expr]) -> None:
        nonlocal complete
        if tests:
            holds = branches.condition(m, tests[0])
            if holds is None:
                branches.either(m, (lambda: rest(tests[1:]), lambda: None))
            elif holds:
                rest(tests[1:])
        elif inner:
            complete &= _run_clause(m, inner, expressions.evaluate(m, inner[0].iter), produce)[1]
        else:
            produce()

    m.node = clause.iter
    loop = loops.for_each(
        m, source, lambda item: assignment.assign(m, clause.target, item), lambda: rest(clause.ifs)
    )
    return loop.length, complete and not loop.summarised
