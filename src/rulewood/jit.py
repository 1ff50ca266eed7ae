"""How Rulewood's loops are compiled.

Kernels allocate nothing: Python hands them every array. That lets Numba leave out reference
counting, which halves the time to compile and lets threads share arrays without contention.
Kernels check no bounds either, so whatever enters one has been validated first.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from rulewood.notes import note

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk where that is possible."""
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the installation nor the user's cache folder can be written.
        compiled = numba.njit(**_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*arguments) if compiled.overloads else _first_call(compiled, arguments)

    return cast(Function, call)


def _first_call(compiled: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return compiled(*arguments)


# CPython maps and unmaps a block of its stack whenever calls cross the block's end, and Numba's
# compiler can hover there for a third of its time. A large frame gets a block with room for it all.
_first_call.__code__ = _first_call.__code__.replace(co_stacksize=2**16)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call.

    Pass it no constant, nor a variable that starts as one: Numba would compile it again for that.
    """
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def pasted(function: Function) -> Function:
    """As `inner`, for a small function in the hottest loops, which LLVM must not call."""
    return cast(
        Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )


def fused(function: Function) -> Function:
    """As `pasted`, for a polynomial: a product and a sum may be one instruction, rounded once."""
    options = {"forceinline": True, "fastmath": {"contract"}, **_OPTIONS}
    return cast(Function, numba.njit(no_cpython_wrapper=True, **options)(function))


def inline(function: Function) -> Function:
    """Paste a function into its one caller: each level of calls compiles all below it again."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once in a process."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("rulewood."):
            self.given = True
            note(
                "compiling for this machine, which takes some seconds; later runs reuse the result"
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
