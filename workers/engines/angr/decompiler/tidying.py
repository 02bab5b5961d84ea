"""Rewrites of the C tree that keep its meaning and make it shorter."""

from collections import Counter
from collections.abc import Iterator

from engines.angr.decompiler.arithmetic import Arithmetic
from engines.angr.decompiler.tree import Node

NO_RETURN = "does not return"
_LEAVING = ("return", "goto", "break", "continue")


def tidy(body: Node, arithmetic: Arithmetic) -> None:
    for node in reversed(body.walk()):
        if node.kind == "block":
            node.children = _without_idle_jumps(
                [part for child in node.children for part in _simplified(child, arithmetic)]
            )
    last = body.children[-1] if body.children else None
    if last and last.kind == "return" and not last.children:
        body.children.pop()
    _drop_unused_labels(body)


def _simplified(node: Node, arithmetic: Arithmetic) -> list[Node]:
    parts = node.children
    if node.kind == "loop" and node.text == "do" and not _continues(parts[0]):
        *steps, parts[1] = _sequence(parts[1])
        parts[0].children += steps
        parts[1] = arithmetic.tested(parts[1])
    if node.kind != "if":
        return [node]
    *steps, test = _sequence(parts[0])
    parts[0] = arithmetic.tested(test)
    if len(parts) == 3 and not parts[1].children:
        parts[:] = arithmetic.tested(arithmetic.negate(parts[0])), parts[2]
    if len(parts) == 3 and (not parts[2].children or _leaves(parts[1])):
        return [*steps, node, *parts.pop().children]
    return [*steps, node]


def _sequence(node: Node) -> list[Node]:
    """The parts of a comma expression."""
    is_comma = node.kind == "binary" and node.text == ","
    return [each for part in node.children for each in _sequence(part)] if is_comma else [node]


def _continues(node: Node) -> bool:
    inner = (child for child in node.children if child.kind != "loop")
    return node.kind == "continue" or any(map(_continues, inner))


def _leaves(block: Node) -> bool:
    last = block.children[-1] if block.children else None
    return last is not None and (last.kind in _LEAVING or last.note == NO_RETURN)


def _without_idle_jumps(nodes: list[Node]) -> list[Node]:
    kept: list[Node] = []
    for node in nodes:
        if node.is_label and kept and kept[-1].kind == "goto" and f"{kept[-1].text}:" == node.text:
            kept.pop()
        kept.append(node)
    return kept


def _drop_unused_labels(body: Node) -> None:
    nodes = body.walk()
    gotos = [node for node in nodes if node.kind == "goto"]
    # A computed jump may lead to any of them.
    if all(goto.text for goto in gotos):
        used = {f"{goto.text}:" for goto in gotos}
        for node in nodes:
            node.children = [
                each for each in node.children if not each.is_label or each.text in used
            ]


def lasting_copies(body: Node) -> Iterator[tuple[Node, Node]]:
    """Each variable that only ever holds the current value of another, with that other."""
    nodes = body.walk()
    sets = Counter(node.children[0].text for node in nodes if node.kind == "assign")
    # Whatever is set before the first label and outside loops is set once only.
    settled: set[str | None] = set()
    waiting = [body]
    while waiting and not (node := waiting.pop()).is_label:
        if node.kind == "assign":
            settled.add(node.children[0].text)
        waiting += reversed(node.children) if node.kind != "loop" else ()
    for block in (node for node in nodes if node.kind == "block"):
        just_set: set[str | None] = set()
        for node in block.children:
            if node.kind != "assign":
                just_set = just_set if node.kind == "call" else set()
                continue
            target, source = node.children
            is_copy = node.text == "=" and target.kind == source.kind == "variable"
            is_current = source.text in settled or source.text in just_set
            if is_copy and sets[target.text] == 1 and sets[source.text] <= is_current:
                yield target, source
            just_set.add(target.text)
