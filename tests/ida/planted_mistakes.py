"""Mistakes that are easy to make in IDAPython. The type check must flag each line marked so."""

import ida_bytes
import ida_funcs
import ida_hexrays
import ida_ida
import ida_name
import ida_struct  # wrong
import ida_typeinf
from ida_domain import Database


def mistakes(db: Database, ea: int) -> None:
    ida_struct.get_struc_id("point")
    ida_ida.get_inf_structure()  # wrong
    ida_bytes.get_cmt(ea)  # wrong
    ida_bytes.set_cmt("text", ea, False)  # wrong
    ida_bytes.get_flags("0x1000")  # wrong
    ida_name.set_name(ea, "name", ida_name.SN_STRICT)  # wrong
    ida_name.set_name(ea, "name", check=True)  # wrong
    ida_funcs.get_func_start(ea).upper()  # wrong
    ida_funcs.func_t().startEA  # wrong  # noqa: B018
    ida_typeinf.tinfo_t().get_members()  # wrong
    ida_funcs.get_func_cmt(ea, False)  # wrong
    db.functions.getAll()  # wrong
    db.functions.get_name(ea)  # wrong
    db.functions.get_at(ea).flags  # wrong  # noqa: B018
    ida_hexrays.set_decompiler_timeout(1000)  # wrong in 9.4
