"""Kernels as JAX functions, which work under jit, grad and vmap on XLA's own buffers."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tegel import _native, _shapes
from tegel._arrays import from_sequence, numpy_type
from tegel._kernel import Kernel, Names, results_type, spell_all
from tegel._training import Backward, Pair, Trainer, digest, is_float

_EXTREMES = {"min": jax.core.min_dim, "max": jax.core.max_dim}


@functools.cache
def _register(kernel: Kernel) -> int:
    key = int(digest(kernel), 16)
    jax.ffi.register_ffi_target(f"tegel_{key}", _native.xla_handler(kernel._handle, key), "cpu")
    return key


def _type(kernel: Kernel, at: int) -> np.dtype[Any]:
    name, _, element, _ = kernel.arguments[at]
    dtype = numpy_type(element)
    if jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise TypeError(
            f"{name} holds {element}, which JAX would cut to 32 bits: declare it with 32, "
            'or call jax.config.update("jax_enable_x64", True)'
        )
    return dtype


def _as_array(kernel: Kernel, at: int, value: Any) -> Any:
    name, _, element, _ = kernel.arguments[at]
    dtype = _type(kernel, at)
    value = from_sequence(name, element, value) if isinstance(value, list | tuple) else value
    if getattr(value, "dtype", None) != dtype:
        raise TypeError(
            f"{name} holds {getattr(value, 'dtype', type(value))}, but must hold {element}\n"
            f"help: convert it: jnp.asarray({name}, jnp.{dtype.name})"
        )
    return value


def _as_number(kernel: Kernel, at: int, value: Any) -> Any:
    """An array of no dimensions, of the argument's kind if not of its width."""
    name, _, element, _ = kernel.arguments[at]
    dtype = jax.dtypes.canonicalize_dtype(numpy_type(element))
    if np.ndim(value) or (
        jnp.issubdtype(jnp.result_type(value), jnp.floating) and not is_float(kernel, at)
    ):
        raise TypeError(f"{name} must be a single {element}, not {value!r}")
    return jnp.asarray(value, dtype)


def _output_shapes(kernel: Kernel, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    numbers = _shapes.bind_sizes(kernel, values)
    if not any(
        isinstance(each, jax.core.Tracer) or jax.export.is_symbolic_dim(each) for each in numbers
    ):
        shapes = _shapes.find(kernel, values)
        known = {
            name: numbers[at] for name, at in kernel._places.items() if numbers[at] is not None
        }
        _native.text_for(
            kernel._handle,
            spell_all({name: np.asarray(each) for name, each in known.items()}),
            None,
        )
        kernel._save()
        return [shapes[at] for at in kernel._outputs]
    found = _shapes.evaluate(kernel, values, _EXTREMES)
    if found is None or any(
        isinstance(extent, jax.core.Tracer) for shape in found for extent in shape
    ):
        raise TypeError(
            f"a shape of {kernel._signature()} rests on a traced number: make that static, "
            "as with static_argnames"
        )
    return found


def _run(kernel: Kernel, values: Sequence[Any]) -> tuple[Any, ...]:
    places = [at for at, value in enumerate(values) if value is not None]
    operands = [
        values[at] if at in kernel._arrays else _as_number(kernel, at, values[at]) for at in places
    ]
    inouts = kernel._places_of("inout")
    shapes = list(zip(kernel._outputs, _output_shapes(kernel, values), strict=True))
    shapes += [(at, values[at].shape) for at in inouts]
    aliases = {places.index(at): n for n, at in enumerate(inouts, len(kernel._outputs))}
    results = [jax.ShapeDtypeStruct(shape, _type(kernel, at)) for at, shape in shapes]
    key = _register(kernel)
    words = np.array([key, kernel.threads or 0, *places, *kernel._outputs, *inouts], np.int64)
    call = jax.ffi.ffi_call(
        f"tegel_{key}", results, vmap_method="sequential", input_output_aliases=aliases
    )
    return tuple(call(*operands, call=words))


@functools.cache
def _trainer(kernel: Kernel) -> Trainer:
    """For gradients of gradients."""
    return Trainer(kernel, saved=())


@jax.tree_util.register_static
class _Static:
    """What a forward pass leaves for the backward, besides arrays."""

    def __init__(self, pair: Pair, numbers: dict[str, Any]) -> None:
        self.pair, self.numbers = pair, numbers


def _call(trainer: Trainer, values: Sequence[Any]) -> tuple[Any, ...]:
    kernel = trainer.kernel
    given = dict(zip(kernel._places, values, strict=True))
    traced = [name for name, value in given.items() if isinstance(value, jax.core.Tracer)]
    if kernel._places_of("inout"):  # JAX itself then refuses to differentiate
        return _run(kernel, values)
    if not traced or not trainer.has_gradient:
        return _run(
            kernel,
            [
                jax.lax.stop_gradient(given[name]) if name in traced else given[name]
                for name in given
            ],
        )
    fixed = {name: value for name, value in given.items() if name not in traced}

    @jax.custom_vjp
    def function(*arrays: Any) -> tuple[Any, ...]:
        return _run(
            kernel, list(map((fixed | dict(zip(traced, arrays, strict=True))).get, kernel._places))
        )

    def forward(*primals: Any) -> tuple[tuple[Any, ...], Any]:
        named = dict(zip(traced, primals, strict=True))
        of = tuple(
            name
            for name in traced
            if named[name].perturbed and is_float(kernel, kernel._places[name])
        )
        pair = trainer.pair(of)
        arrays = {name: primal.value for name, primal in named.items()}
        own = list(map((fixed | arrays).get, pair.forward._places))
        outputs = _call(_trainer(pair.forward), own)
        kept = pair.kept(own, outputs)
        numbers = {name: each for name, each in kept.items() if not isinstance(each, jax.Array)}
        arrays = {name: each for name, each in kept.items() if name not in numbers}
        return outputs[: len(kernel._outputs)], (_Static(pair, numbers), arrays)

    def backward(kept: Any, seeds: Sequence[Any]) -> tuple[Any, ...]:
        pair = kept[0].pair
        named = kept[0].numbers | kept[1]
        for name, n in pair.seeds.items():
            is_zero = isinstance(seeds[n], jax.custom_derivatives.SymbolicZero)
            named[name] = jnp.zeros(seeds[n].shape, seeds[n].dtype) if is_zero else seeds[n]
        results = _call(_trainer(pair.backward), list(map(named.get, pair.backward._places)))
        gradients = dict(zip(pair.gives, results, strict=True))
        return tuple(
            gradients[name].astype(types[name]) if name in gradients else None for name in traced
        )

    types = {name: given[name].dtype for name in traced}
    function.defvjp(forward, backward, symbolic_zeros=True)
    return function(*[given[name] for name in traced])


def op(
    kernel: Kernel, backward: Backward = None, saved: Names | None = None, constant: Names = ()
) -> Callable[..., Any]:
    """A function that is called as the kernel is, and that JAX can trace and differentiate.

    The backward is derived as `kernel.grad` does it, with `saved` and `constant`, unless it is
    given as a kernel or an .alg file. A param may be traced, unless a shape rests on it.
    The new value of each inout is returned, after the outputs.
    """
    trainer = Trainer(kernel, backward, saved, constant)
    if kernel._is_on_card:
        raise ValueError(f"{kernel.name} is compiled for a GPU, and a JAX operator runs on the CPU")
    _register(kernel)
    given = kernel._outputs + kernel._places_of("inout")
    results = results_type(tuple(kernel.arguments[at].name for at in given))

    def call(*inputs: Any, **named: Any) -> Any:
        values = kernel._bind(inputs, named)
        for at in kernel._outputs:
            if values[at] is not None:
                raise TypeError(
                    f"an operator makes its outputs, so leave out {kernel.arguments[at].name}"
                )
        for at in kernel._inputs:
            values[at] = _as_array(kernel, at, values[at])
        outputs = _call(trainer, values)
        return outputs[0] if len(outputs) == 1 else results(*outputs)

    call.__name__ = call.__qualname__ = kernel.name
    return call
