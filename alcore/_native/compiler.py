"""Changes to Numba's compiler, which halve the wait for a kernel and spare most reference counts.

It rests on private interfaces, so only `alcore._native.compiled` imports it, and only if `TUNED`.
Left alone, Numba optimises each function that a kernel calls and makes machine code of it, and does
both again as a part of each caller.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NativeLowering

_FOR_PYTHON = "_ZN7cpython"  # how the name of such a wrapper starts


class Pipeline(Compiler):
    """Numba's own, with `_Lower` as its last step."""

    def define_pipelines(self) -> Any:
        # Callees are compiled once for each set of options that they see on this stack.
        shown = ConfigStack.top_or_none()
        shown.forceinline = shown.release_gil = shown.no_cpython_wrapper = False
        (manager,) = super().define_pipelines()
        manager.passes = [(_Lowering if p is NativeLowering else p, x) for p, x in manager.passes]
        return [manager]


class _Lower(Lower):
    """Counts no references to arguments, their members and their views: the caller holds those."""

    def pre_lower(self) -> None:
        super().pre_lower()
        blocks = self.func_ir.blocks.values()
        assignments = [x for block in blocks for x in block.find_insts(ir.Assign)]
        self._held = {x.target.name for x in assignments}
        while others := self._held & {x.target.name for x in assignments if not self._lends(x)}:
            self._held -= others

    def lower_inst(self, inst: Any) -> None:
        name = inst.target.name if isinstance(inst, ir.Assign) else getattr(inst, "value", None)
        self.context.enable_nrt = not (isinstance(name, str) and name in self._held)
        super().lower_inst(inst)
        self.context.enable_nrt = True

    def _lends(self, assignment: Any) -> bool:
        value = assignment.value
        if isinstance(value, ir.Arg | ir.Var):
            return isinstance(value, ir.Arg) or value.name in self._held
        if getattr(value, "op", "") not in ("getattr", "getitem", "static_getitem", "exhaust_iter"):
            return False
        whole = self.typeof(value.value.name)
        if isinstance(whole, types.Array) and value.op.endswith("getitem"):
            index = self.fndesc.calltypes[value].args[1]
            is_part = isinstance(index, types.Integer | types.SliceType)
        else:
            is_part = isinstance(whole, types.BaseTuple)
        return is_part and value.value.name in self._held


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "alcore_lowering"
    lowering_class = _Lower


class _Library(JITCodeLibrary):
    """The code of one function. Unless Python can call it, it is only ever linked into others."""

    _is_part = False

    def _optimize_functions(self, module: Any) -> None:
        """Lightly, and not the wrappers through which Python or C would call."""
        if not hasattr(self.codegen, "_pass_builder"):  # Numba 0.61, whose own passes are light
            super()._optimize_functions(module)
            return
        module.data_layout = self.codegen._data_layout
        for function in module.functions:
            if function.name.startswith((_FOR_PYTHON, "cfunc.")):
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            elif not function.is_declaration:
                manager, builder = self.codegen._function_pass_manager(opt=1)
                manager.run(function, builder)

    def _optimize_final_module(self) -> None:
        names = (function.name for function in self._final_module.functions)
        self._is_part = not any(name.startswith(_FOR_PYTHON) for name in names)
        if not self._is_part:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_part:
            self._finalized = True
        else:
            super()._finalize_final_module()


@contextmanager
def as_a_whole() -> Iterator[None]:
    """What is compiled in this block gets no machine code of its own unless Python can call it."""
    with global_compiler_lock:
        context = cpu_target.target_context
        context.refresh()  # which compiles Numba's runtime, whose parts do need machine code
        codegen = context.codegen()
        before, set_env = dict(vars(codegen)), codegen.set_env

        def set_env_if_there(name: str, environment: Any) -> None:
            if codegen._engine.is_symbol_defined(name):
                set_env(name, environment)

        codegen._library_class, codegen.set_env = _Library, set_env_if_there
        try:
            yield
        finally:
            codegen.__dict__ = before
