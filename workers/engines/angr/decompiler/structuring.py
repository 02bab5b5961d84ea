"""Runs angr's decompiler up to where it would write C. Importing this changes how angr behaves."""

from typing import Any

from angr.ailment import AILBlockViewer, Expr, Stmt
from angr.analyses import Analysis
from angr.analyses.decompiler import Clinic, Decompiler
from angr.analyses.decompiler.ccall_rewriters import CCALL_REWRITERS
from angr.analyses.decompiler.region_simplifiers import expr_folding, region_simplifier

from engines.angr.decompiler.aarch64_conditions import Aarch64Conditions
from engines.angr.decompiler.rewrite_check import check_rewrites
from engines.angr.index import Function
from engines.angr.program import Program
from engines.wire import EngineError

_OPTIONS = [
    ("semvar_naming", False),
    ("loopctr_naming", False),
    ("constrain_callee_prototypes", False),
]


class _NoText(Analysis):
    def __init__(self, *_: Any, **__: Any) -> None:
        pass


class _Decompiler(Decompiler):
    def _decompile(self) -> None:
        self._codegen_cls: Any = _NoText
        super()._decompile()


class _FoldingChecker(expr_folding.InterferenceChecker):
    """angr moves an expression past an assignment to a variable that it reads, as in a swap."""

    # Of the function that is being decompiled.
    variables: Any = None

    def _after_spotting(self, obj: Any, spotter: Any) -> None:
        super()._after_spotting(obj, spotter)
        if isinstance(obj, Stmt.Assignment) and isinstance(obj.dst, Expr.VirtualVariable):
            changed = self._variable(obj.dst)
            for number, obstacles in self._assignment_interferences.items():
                if changed in map(self._variable, _variables_in(self._assignments[number][0])):
                    obstacles.append(obj)

    def _variable(self, atom: Any) -> Any:
        variable = self._variable_map.variable(atom)
        return (variable and _FoldingChecker.variables().unified_variable(variable)) or atom.varid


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


check_rewrites()
CCALL_REWRITERS["AARCH64"] = Aarch64Conditions
# Every prototype is given.
Clinic._recover_calling_conventions = lambda self, func_graph=None: None
vars(region_simplifier)["InterferenceChecker"] = _FoldingChecker


def structure(program: Program, function: Function) -> Any:
    """angr's finished decompiler, with `seq_node` and `clinic`."""
    project: Any = program.project
    _FoldingChecker.variables = lambda: project.kb.dec_variables[program.inside(function.address)]
    decompiler = project.analyses[_Decompiler].prep(fail_fast=False)(
        program.function(function.address),
        cfg=program.cfg,
        # A conditional move reads best as `?:`, but ARM makes whole runs of code conditional.
        options=[*_OPTIONS, ("rewrite_ites_to_diamonds", program.image.is_arm)],
        use_cache=False,
        update_cache=False,
        update_memory_data=False,
    )
    if decompiler.seq_node is None:
        causes = [repr(error.exc_value) for error in decompiler.errors]
        cause = causes[-1].partition("\n")[0][:200] if causes else "it found no code"
        raise EngineError("decompile_failed", f"angr gave up: {cause}")
    return decompiler
