"""Tells which of a block's conditional instructions share one condition."""

from typing import Any

from pyvex import IRSB, expr, stmt


def conditions_of(irsb: IRSB, guards: list[int]) -> list[int]:
    """The temporaries, each 0 or 1, that these guards are copies of."""
    statements: Any = irsb.statements
    made = {each.tmp: each.data for each in statements if type(each) is stmt.WrTmp}

    def is_truth(node: Any) -> bool:
        source = made.get(node.tmp) if type(node) is expr.RdTmp else None
        if type(source) is expr.RdTmp:
            return is_truth(source)
        if isinstance(source, expr.CCall):
            return source.cee.name == "armg_calculate_condition"
        return getattr(source, "op", None) == "Iop_1Uto32"

    def origin(temporary: int) -> int:
        node: Any = made.get(temporary)
        operator = getattr(node, "op", None)
        if type(node) is expr.RdTmp:
            return origin(node.tmp)
        if operator == "Iop_1Uto32" and type(node.args[0]) is expr.RdTmp:
            return origin(node.args[0].tmp)
        is_test = operator == "Iop_32to1" or (
            operator == "Iop_CmpNE32"
            and type(node.args[1]) is expr.Const
            and node.args[1].con.value == 0
        )
        return origin(node.args[0].tmp) if is_test and is_truth(node.args[0]) else temporary

    return list(dict.fromkeys(map(origin, guards)))
