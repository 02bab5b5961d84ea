"""Runs angr's decompiler up to where it would write C. Importing this changes how angr behaves."""

import traceback
from typing import Any, NamedTuple

from angr.ailment import AILBlockViewer, Block, Expr, Stmt
from angr.analyses import Analysis
from angr.analyses.decompiler import Clinic, Decompiler
from angr.analyses.decompiler.ccall_rewriters import CCALL_REWRITERS
from angr.analyses.decompiler.presets import DECOMPILATION_PRESETS
from angr.analyses.decompiler.region_simplifiers import expr_folding, region_simplifier

from engines.angr.decompiler.aarch64_conditions import Aarch64Conditions
from engines.angr.decompiler.prototypes import Prototypes
from engines.angr.decompiler.rewrite_check import check_rewrites
from engines.angr.index import Function
from engines.angr.program import Program
from engines.wire import EngineError

# The time that angr's structuring takes grows much faster than a function does.
MOST_STRUCTURED_BLOCKS = 300
_FLOAT_RESULTS = {"AARCH64": "d0", "PPC32": "fpr1", "PPC64": "fpr1", "RISCV64": "fa0"}
_OPTIONS = [
    ("semvar_naming", False),
    ("loopctr_naming", False),
    ("constrain_callee_prototypes", False),
]


class _NoText(Analysis):
    def __init__(self, *_: Any, **__: Any) -> None:
        pass


class _Enough(BaseException):
    """Not an Exception, because angr catches those and tries again."""


class _Decompiler(Decompiler):
    # The simplified blocks, before any structuring has changed them.
    blocks: Any = None
    wants_structure = True

    def _decompile(self) -> None:
        self._codegen_cls: Any = _NoText
        super()._decompile()

    def _run_graph_simplification_passes(self, *args: Any, **kwargs: Any) -> Any:
        clinic: Any = self.clinic
        self.blocks = clinic.cc_graph
        if not self.wants_structure:
            raise _Enough
        return super()._run_graph_simplification_passes(*args, **kwargs)


class _FoldingChecker(expr_folding.InterferenceChecker):
    """angr moves an expression past an assignment to a variable that it reads, as in a swap."""

    def _after_spotting(self, obj: Any, spotter: Any) -> None:
        super()._after_spotting(obj, spotter)
        if isinstance(obj, Stmt.Assignment) and isinstance(obj.dst, Expr.VirtualVariable):
            changed = self._variable(obj.dst)
            for number, obstacles in self._assignment_interferences.items():
                if changed in map(self._variable, _variables_in(self._assignments[number][0])):
                    obstacles.append(obj)

    def _variable(self, atom: Any) -> Any:
        variable = self._variable_map.variable(atom)
        manager: Any = _Current.program.project.kb.dec_variables[_Current.entry]
        return (variable and manager.unified_variable(variable)) or atom.varid


class _VariableFinder(AILBlockViewer):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[Any] = []

    def _handle_VirtualVariable(self, expr_idx: int, expr: Any, *_: Any, **__: Any) -> None:
        self.found.append(expr)


def _variables_in(definition: Any) -> list[Any]:
    finder = _VariableFinder()
    is_statement = isinstance(definition, Stmt.Statement)
    (finder.walk_statement if is_statement else finder.walk_expression)(definition)
    return finder.found


class _Current:
    """What angr's patched methods must know of the function that is being decompiled."""

    prototypes: Prototypes
    program: Program
    entry: int


_convert: Any = Clinic._convert_vex
_make_tail_calls: Any = Clinic._replace_tail_jumps_with_calls


def _without_false_guards(self: Any, block: Any) -> Any:
    """VEX guards every Thumb call and return. angr takes that for a branch, and loses results."""
    converted, lifter = _convert(self, block), _Current.prototypes.lifter
    origin = lifter.image.shift + 1
    start = block.addr - origin
    if block.thumb and (run := lifter.decode(start, True, start + block.size)):
        real = {at + origin for at, _ in run.branches}
        converted.statements = [
            each
            for each in converted.statements
            if not isinstance(each, Stmt.ConditionalJump)
            or each.false_target is not None
            or each.tags.get("ins_addr") in real
        ]
    return converted


def _with_indirect_tail_calls(self: Any, ail_graph: Any) -> Any:
    """angr leaves a jump through a pointer a `goto`, and drops its arguments as dead."""
    number, arch = self._ail_manager.next_atom, self.project.arch
    for block in list(ail_graph):
        jump = block.statements[-1] if block.statements else None
        if block.addr in _Current.prototypes.tail_calls and isinstance(jump, Stmt.Jump):
            tags: Any = jump.tags
            call = Expr.Call(number(), jump.target, bits=arch.bits, **tags)
            result = Expr.Register(number(), arch.ret_offset, arch.bits, **tags)
            block.statements[-1] = Stmt.SideEffectStatement(number(), call, ret_expr=result, **tags)
            back = Block(self.new_block_addr(), 1, statements=[Stmt.Return(number(), [], **tags)])
            ail_graph.add_edge(block, back, type="fake_return")
    graph = _make_tail_calls(self, ail_graph)
    for block in graph:
        last = block.statements[-1] if block.statements else None
        if isinstance(last, Stmt.SideEffectStatement) and (inside := last.tags.get("ins_addr")):
            _Current.prototypes.declare_site(block.addr, _Current.program.outside(inside))
    return graph


check_rewrites()
Clinic._convert_vex = _without_false_guards
Clinic._replace_tail_jumps_with_calls = _with_indirect_tail_calls
CCALL_REWRITERS["AARCH64"] = Aarch64Conditions
# Every prototype is given.
Clinic._recover_calling_conventions = lambda self, func_graph=None: None
region_simplifier.InterferenceChecker = _FoldingChecker  # pyright: ignore[reportPrivateImportUsage]


class Structured(NamedTuple):
    clinic: Any
    result_type: Any
    # angr's own structure, unless it has failed or was not tried.
    best: Any
    blocks: Any


def structure(program: Program, function: Function, prototypes: Prototypes) -> Structured:
    project: Any = program.project
    _Current.program, _Current.entry = program, program.inside(function.address)
    _know_float_result(project.arch)
    _Current.prototypes = prototypes
    decompiler = project.analyses[_Decompiler].prep(fail_fast=False)(
        program.function(function.address),
        cfg=program.cfg,
        # A conditional move reads best as `?:`, but ARM makes whole runs of code conditional.
        options=[*_OPTIONS, ("rewrite_ites_to_diamonds", program.image.is_arm)],
        decompile=False,
        use_cache=False,
        update_cache=False,
        update_memory_data=False,
    )
    decompiler.wants_structure = len(function.blocks) <= MOST_STRUCTURED_BLOCKS
    _run(decompiler, project)
    if decompiler.blocks is None:
        raise EngineError("decompile_failed", "angr found no code in it")
    best = None if decompiler.structuring_failures else decompiler.seq_node
    return Structured(
        decompiler.clinic, decompiler.func.prototype.returnty, best, decompiler.blocks
    )


def _run(decompiler: Any, project: Any) -> None:
    for preset in ("default", "basic"):
        passes = DECOMPILATION_PRESETS[preset].get_optimization_passes(
            project.arch, project.simos.name
        )
        decompiler._optimization_passes = passes
        try:
            return decompiler._decompile_with_cache()
        except _Enough:
            return None
        except Exception as error:
            traceback.print_exc()
            if decompiler.blocks is not None:
                return None
            if preset == "basic":
                cause = repr(error).partition("\n")[0][:200]
                raise EngineError("decompile_failed", f"angr gave up: {cause}") from error


def _know_float_result(arch: Any) -> None:
    """Without it, a call's floating-point result is taken for its argument."""
    if (name := _FLOAT_RESULTS.get(arch.name)) in arch.registers:
        arch.fp_ret_offset = arch.registers[name][0]
