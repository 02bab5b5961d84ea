"""VEX's integer operators, on unsigned numbers."""

import operator
import re
from collections.abc import Callable
from functools import cache

Operator = Callable[..., int]

_PLAIN = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "And": operator.and_,
    "Or": operator.or_,
    "Xor": operator.xor,
    "Shl": operator.lshift,
    "Shr": operator.rshift,
}
_COMPARISONS = {
    "EQ": lambda a, b: int(a == b),
    "NE": lambda a, b: int(a != b),
    "LT": lambda a, b: int(a < b),
    "LE": lambda a, b: int(a <= b),
    "ORD": lambda a, b: 8 if a < b else 4 if a > b else 2,
}


def signed(value: int, bits: int) -> int:
    value &= (1 << bits) - 1
    return value - (1 << bits) if value >> (bits - 1) else value


@cache
def operator_named(name: str) -> Operator | None:
    """`None` for one that no address or small constant is made with."""
    if match := re.fullmatch(r"Iop_(\d+)(U|S|HI|HL)?to(\d+)", name):
        source, how, mask = int(match[1]), match[2], (1 << int(match[3])) - 1
        if how == "S":
            return lambda a: signed(a, source) & mask
        if how == "HI":
            return lambda a: a >> source // 2
        if how == "HL":
            return lambda a, b: a << source | b
        return lambda a: a & mask
    match = re.fullmatch(r"Iop_([A-Za-z]+?)(\d+)([SU]?)", name)
    if match is None:
        return None
    verb, bits = match[1], int(match[2])
    mask = (1 << bits) - 1
    if plain := _PLAIN.get(verb):
        return lambda a, b: plain(a, b) & mask
    if verb == "Sar":
        return lambda a, b: signed(a, bits) >> b & mask
    if verb == "Not":
        return lambda a: a ^ mask
    if verb.startswith("Cmp") and (compare := _COMPARISONS.get(verb[3:])):
        if match[3] == "S":
            return lambda a, b: compare(signed(a, bits), signed(b, bits))
        return compare
    return None


# The conditions after a subtraction, as each processor numbers them. The next number negates one.
_X86_CONDITIONS = {2: "LT%dU", 4: "EQ%d", 6: "LE%dU", 12: "LT%dS", 14: "LE%dS"}
_ARM_CONDITIONS = {1: "NE%d", 3: "LT%dU", 9: "LE%dU", 11: "LT%dS", 13: "LE%dS"}
# The width of the subtraction that each value of the flags' thunk stands for.
_SUBTRACTIONS = {
    "x86g_calculate_condition": {4: 8, 5: 16, 6: 32},
    "amd64g_calculate_condition": {5: 8, 6: 16, 7: 32, 8: 64},
    "armg_calculate_condition": {2: 32},
    "arm64g_calculate_condition": {3: 32, 4: 64},
}


def comparison(helper: str, condition: int, flags: int) -> Operator | None:
    """What a call of one of VEX's condition helpers asks of the two values that were compared."""
    bits = _SUBTRACTIONS.get(helper, {}).get(flags)
    conditions = _ARM_CONDITIONS if helper.startswith("arm") else _X86_CONDITIONS
    negated = condition not in conditions
    name = conditions.get(condition ^ negated)
    compare = operator_named(f"Iop_Cmp{name % bits}") if name and bits else None
    if compare is None or bits is None:
        return None
    mask = (1 << bits) - 1
    return lambda a, b: compare(a & mask, b & mask) ^ negated
