"""Evaluates the expressions of `is/2` and the comparisons, with SWI-Prolog's results."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from rulewood.errors import RulewoodError, closest
from rulewood.logic.syntax import key_text, term_text
from rulewood.logic.syntax.tokens import MAX_BITS
from rulewood.logic.terms import CONS, Real, Term, Var, fold, is_a, key_of

Number: TypeAlias = int | float

SMALL = 1 << 64
QUICK_DEPTH = 6  # deeper parts are folded, which does not recurse and computes shared parts once
SHOWN = 80


def evaluate(term: Term) -> Number:
    """The value of an expression.

    >>> evaluate(("+", ("//", -7, 2), Real(0.5)))
    -2.5
    """
    try:
        return _quick(term, QUICK_DEPTH)
    except _NoValue as cause:
        shown = term_text(term, max_length=SHOWN)
        raise RulewoodError(f"cannot compute {shown}: {cause}") from None


def number_term(value: Number) -> Term:
    return Real(value) if type(value) is float else value


class _NoValue(Exception):
    """Why an expression has no value."""


def _quick(term: Term, depth: int) -> Number:
    while type(term) is Var and term.ref is not None:
        term = term.ref
    if type(term) is int:
        return term
    if type(term) is not tuple:
        return _leaf(term)
    if not depth:
        value: Number = fold(term, _leaf, _apply)
        return value
    if len(term) == 3 and term[0] in BINARY:
        return _apply(term, (_quick(term[1], depth - 1), _quick(term[2], depth - 1)))
    if len(term) == 2 and term[0] in UNARY:
        return _apply(term, (_quick(term[1], depth - 1),))
    raise _unknown(term)


def _unknown(term: Term) -> _NoValue:
    if is_a(term, CONS, 2):
        return _NoValue(f"{term_text(term, max_length=SHOWN)} is a list, not a number")
    close = closest(term[0], FUNCTIONS.get(len(term), ()))
    hint = f"; did you mean {close}?" if close else ""
    return _NoValue(f"{key_text(key_of(term))} is not an arithmetic function{hint}")


def _leaf(term: Term) -> Number:
    if type(term) is int:
        return term
    if type(term) is Real:
        return term.value
    if type(term) is Var:
        raise _NoValue(f"{term_text(term)} has no value yet")
    if term in CONSTANTS:
        return CONSTANTS[term]
    raise _NoValue(f"{term_text(term, max_length=SHOWN)} is not a number")


def _apply(term: Term, values: Sequence[Number]) -> Number:
    try:
        value: Number = FUNCTIONS[len(term)][term[0]](*values)
        if -SMALL < value < SMALL:
            return value
        if value.bit_length() <= MAX_BITS if type(value) is int else math.isfinite(value):
            return value
        raise OverflowError
    except KeyError:
        raise _unknown(term) from None
    except ZeroDivisionError:
        cause = "divides by zero"
    except OverflowError:
        cause = f"is too large (floats end near 1.8e308, and integers at {MAX_BITS:,} bits)"
    except TypeError:
        cause = "needs integers"
    except ValueError:
        cause = "is undefined"
    shown = term_text((term[0], *map(number_term, values)), max_length=SHOWN)
    raise _NoValue(f"{shown} {cause}")


def _divide(one: Any, other: Any) -> Any:
    exact = type(one) is int and type(other) is int and one % other == 0
    return one // other if exact else float(one) / float(other)


def _floor_divide(one: int, other: int) -> int:
    return operator.index(one) // operator.index(other)


def _modulo(one: int, other: int) -> int:
    return operator.index(one) % operator.index(other)


def _quotient(one: int, other: int) -> int:
    """Rounded towards zero."""
    return _floor_divide(one, other) if (one < 0) == (other < 0) else -_floor_divide(-one, other)


def _power(base: Any, exponent: Any) -> Any:
    if exponent == 0 or (type(base) is int and base == 1):
        return 1
    if base == 0 and exponent < 0:
        raise ZeroDivisionError
    if type(base) is int and base == 0:
        return 0
    if type(base) is float or type(exponent) is float or (exponent < 0 and base != -1):
        return math.pow(base, exponent)
    if base == -1:
        return -1 if exponent % 2 else 1
    if (base.bit_length() - 1) * exponent > MAX_BITS:
        raise OverflowError
    return base**exponent


def _shift(value: int, bits: int) -> int:
    if operator.index(bits) > MAX_BITS and operator.index(value):
        raise OverflowError
    return value >> -bits if bits < 0 else value << min(bits, MAX_BITS)


def _round(value: Number) -> int:
    """Halves go away from zero."""
    whole = math.trunc(value)
    return whole + math.trunc(2 * (value - whole))


def _sign(value: Number) -> Number:
    return type(value)((value > 0) - (value < 0))


def _extreme(one: Number, other: Number, side: int) -> Number:
    """Of two equal numbers the float is chosen, and -0.0 is less than 0.0."""
    if one != other:
        return one if (one > other) == (side > 0) else other
    if one == 0 and math.copysign(1, one) != math.copysign(1, other):
        return one if math.copysign(1, one) == side else other
    return one if type(one) is float else other


def _most_significant_bit(value: int) -> int:
    if operator.index(value) < 1:
        raise ValueError
    return value.bit_length() - 1


CONSTANTS = {"pi": math.pi, "e": math.e, "epsilon": math.ulp(1.0)}
AS_IN_PYTHON = "sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
UNARY: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in AS_IN_PYTHON.split()},
    "-": operator.neg,
    "+": operator.pos,
    "\\": operator.invert,
    "abs": abs,
    "sign": _sign,
    "float": float,
    "integer": _round,
    "round": _round,
    "floor": math.floor,
    "ceiling": math.ceil,
    "truncate": math.trunc,
    "float_integer_part": lambda it: it if type(it) is int else math.modf(it)[1],
    "float_fractional_part": lambda it: 0 if type(it) is int else math.modf(it)[0],
    "msb": _most_significant_bit,
}
BINARY: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "//": _quotient,
    "div": _floor_divide,
    "mod": _modulo,
    "rem": lambda one, other: one - other * _quotient(one, other),
    "min": lambda one, other: _extreme(one, other, -1),
    "max": lambda one, other: _extreme(one, other, 1),
    "**": _power,
    "^": _power,
    "<<": _shift,
    ">>": lambda value, bits: _shift(value, -bits),
    "/\\": operator.and_,
    "\\/": operator.or_,
    "xor": operator.xor,
    "gcd": math.gcd,
    "lcm": math.lcm,
    "atan": math.atan2,
    "atan2": math.atan2,
    "log": lambda base, value: math.log(value) / math.log(base),
}
FUNCTIONS = {2: UNARY, 3: BINARY}  # by the length of a term
