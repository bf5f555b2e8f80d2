"""A number type for kernels that holds eight floats at once.

One small fit cannot fill a vector unit, but eight fits on the same rows can. With `Lanes`, a solver is written as for
one problem and solves eight. LLVM maps the type to whatever vector instructions the machine has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
CROWDED = not binding.get_host_cpu_features().get("avx512f")  # the registers hold eight Lanes, rather than 32
Lanes = Any  # in annotations
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _widened(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(_VECTOR(None), context.cast(builder, value, kind, types.float64), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _elementwise(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Give `function` a meaning on lanes, where a plain number stands for eight copies of itself."""
    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_widened(context, builder, *pair) for pair in zip(values, signature.args)))

    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(function, *kinds)(lower)


def _in_kernels_only() -> Callable[..., Any]:
    def function(*_: Any) -> Any:
        raise TypeError("Lanes exist only inside kernels")

    return function


larger = _in_kernels_only()  # (a, b)
above = _in_kernels_only()  # (a, b): 1 where a > b, else 0
splat = _in_kernels_only()  # (number)
total = _in_kernels_only()  # (lanes): their sum, as a float
load = _in_kernels_only()  # (array, row): a row of a contiguous float array of shape rows x WIDTH
store = _in_kernels_only()  # (array, row, lanes)

for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _function in (getattr(operator, _name), getattr(operator, "i" + _name)):
        _elementwise(_function, lambda builder, a, b, name=_instruction: getattr(builder, name)(a, b))
_elementwise(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_elementwise(above, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _VECTOR))
type_callable(splat)(lambda _: lambda number: _LANES)
type_callable(total)(lambda _: lambda lanes: types.float64)
type_callable(load)(lambda _: lambda array, row: _LANES)
type_callable(store)(lambda _: lambda array, row, lanes: types.none)


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


@lower_builtin(splat, types.Number)
def _splat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _widened(context, builder, values[0], signature.args[0])


@lower_builtin(total, _LanesType)
def _total(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    result = ir.DoubleType()(0)
    for lane in range(WIDTH):
        result = builder.fadd(result, builder.extract_element(values[0], ir.IntType(32)(lane)))
    return result


@lower_builtin(load, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_row(context, builder, signature, values), align=8)


@lower_builtin(store, types.Array, types.Integer, _LanesType)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _row(context, builder, signature, values), align=8)
    return context.get_dummy_value()
