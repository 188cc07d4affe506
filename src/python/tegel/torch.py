"""Kernels as PyTorch operators, which can be trained through, compiled, exported and mapped."""

import functools
import keyword
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch._library.custom_ops import CustomOpDef

from tegel import _shapes
from tegel._arrays import TYPE_NAMES
from tegel._kernel import Kernel, Names
from tegel._training import Backward, Pair, Trainer, digest, is_float

_LIBRARY = torch.library.Library("tegel", "FRAGMENT")
_EXTREMES = {"min": torch.sym_min, "max": torch.sym_max}
_runners: dict[str, "_Runner"] = {}
_operators: dict[str, "Operator"] = {}


def _identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return name + "_" * keyword.iskeyword(name)


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else () if results is None else (results,)


class _Runner:
    """An operator that runs a kernel, and has no gradient.

    It takes the inputs, then the params and sizes, and then each float param again as a tensor.
    """

    def __init__(self, kernel: Kernel, key: str) -> None:
        self.kernel = kernel
        numbers = [at for at in range(len(kernel.arguments)) if at not in kernel._arrays]
        self.floats = [at for at in numbers if is_float(kernel, at)]
        self.places = kernel._inputs + numbers + self.floats
        self.types = [getattr(torch, TYPE_NAMES[each.type]) for each in kernel.arguments]
        names = [_identifier(each.name) for each in kernel.arguments]
        kinds = [
            "float" if is_float(kernel, at) else "bool" if each.type == "bool" else "SymInt"
            for at, each in enumerate(kernel.arguments)
        ]
        self.inouts = kernel._places_of("inout")
        marks = {at: f"(a{at}!)" for at in self.inouts}
        taken = [f"Tensor{marks.get(at, '')} {names[at]}" for at in kernel._inputs]
        taken += [f"{kinds[at]}? {names[at]}=None" for at in numbers]
        taken += [f"Tensor? {names[at]}_tensor=None" for at in self.floats]
        self.schema = f"({', '.join(taken)}) -> ({', '.join(['Tensor'] * len(kernel._outputs))})"
        name = f"{_identifier(kernel.name)}_run_{key}"
        if self.inouts:  # which takes more time for each call, to keep track of what changes
            changed = [names[at] for at in self.inouts]
            self.definition = torch.library.custom_op(
                f"tegel::{name}", self.run, mutates_args=changed, schema=self.schema
            )
        else:
            _LIBRARY.define(name + self.schema, tags=[torch.Tag.pt2_compliant_tag])
            _LIBRARY.impl(name, self.run, "CompositeExplicitAutograd")
        self.op = getattr(torch.ops.tegel, name).default
        torch.library.register_fake(self.op, self.fake, lib=_LIBRARY)
        torch.library.register_vmap(self.op, self.map, lib=_LIBRARY)

    def values(self, operands: Sequence[Any]) -> list[Any]:
        """A value or None for each of the kernel's arguments."""
        values: list[Any] = [None] * len(self.kernel.arguments)
        for at, operand in zip(self.places, operands, strict=False):
            if operand is not None:
                values[at] = operand
        return values

    def operands(self, values: Sequence[Any]) -> list[Any]:
        first = len(self.places) - len(self.floats)
        return [
            None
            if at in self.floats and isinstance(values[at], torch.Tensor) != (n >= first)
            else values[at]
            for n, at in enumerate(self.places)
        ]

    def pack(self, outputs: Sequence[Any]) -> Any:
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def run(self, *operands: Any) -> Any:
        with torch.set_grad_enabled(False):
            results = _as_tuple(self.kernel._run(self.values(operands), self.kernel.threads))
        return self.pack(results if self.kernel._inputs else list(map(torch.as_tensor, results)))

    def fake(self, *operands: Any) -> Any:
        kernel, values = self.kernel, self.values(operands)
        sizes = [size for at in kernel._inputs for size in values[at].shape]
        is_known = all(
            type(each) in (int, float, bool, type(None))
            for each in [*sizes, *operands[len(kernel._inputs) :]]
        )
        shapes = None if is_known else _shapes.evaluate(kernel, values, _EXTREMES)
        if shapes is None:  # which fixes any symbols to their present values
            found = _shapes.find(kernel, values)
            shapes = [found[at] for at in kernel._outputs]
        device = values[kernel._inputs[0]].device if kernel._inputs else "cpu"
        return self.pack(
            [
                torch.empty(shape, dtype=self.types[at], device=device)
                for at, shape in zip(kernel._outputs, shapes, strict=True)
            ]
        )

    def map(self, info: Any, axes: Sequence[int | None], *operands: Any) -> Any:
        pairs = list(zip(operands, axes, strict=True))
        for at in self.inouts:
            if axes[self.places.index(at)] is None:
                name = self.kernel.arguments[at].name
                raise ValueError(f"vmap must map the inout {name}, or every call would change it")
        calls = [
            _as_tuple(
                self.op(*[each if axis is None else each.select(axis, n) for each, axis in pairs])
            )
            for n in range(info.batch_size)
        ]
        outputs = [torch.stack(parts) for parts in zip(*calls, strict=True)]
        if not calls:
            models = self.fake(*[each if axis is None else each.sum(axis) for each, axis in pairs])
            outputs = [model.new_empty(0, *model.shape) for model in _as_tuple(models)]
        return self.pack(outputs), self.pack([0] * len(outputs))


@functools.cache
def _runner(kernel: Kernel) -> _Runner:
    key = digest(kernel)
    return _runners.get(key) or _runners.setdefault(key, _Runner(kernel, key))


@functools.cache
def _trainer(kernel: Kernel) -> Trainer:
    """For gradients of gradients."""
    return Trainer(kernel, saved=())


def _needs_gradient(tensor: torch.Tensor) -> bool:
    """At any level of torch.func's transforms, each of which wraps the one outside it."""
    while not tensor.requires_grad and torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor.requires_grad


def _call(trainer: Trainer, values: Sequence[Any]) -> tuple[Any, ...]:
    kernel = trainer.kernel
    pairs = zip(kernel._places, values, strict=True) if torch.is_grad_enabled() else ()
    of = tuple(
        name for name, each in pairs if isinstance(each, torch.Tensor) and _needs_gradient(each)
    )
    if torch.autograd.forward_ad._current_level >= 0 and any(
        isinstance(value, torch.Tensor)
        and torch.autograd.forward_ad.unpack_dual(value).tangent is not None
        for value in values
    ):
        raise NotImplementedError(f"{kernel.name} has a backward, but no forward-mode derivative")
    if of and _runner(kernel).inouts:
        raise TypeError(
            f"{of[0]} requires a gradient, and {kernel.name} has none, since it has an inout: "
            "call it under torch.no_grad()"
        )
    if not of or not trainer.has_gradient:
        runner = _runner(kernel)
        return _as_tuple(runner.op(*runner.operands(values)))
    pair = trainer.pair(of)
    _runner(pair.backward)  # now, since a cached graph may call it without tracing it
    named = dict(zip(kernel._places, values, strict=True))
    try:
        function = _Function if torch._C._are_functorch_transforms_active() else _PlainFunction
        outputs: tuple[Any, ...] = function.apply(
            pair, len(kernel._outputs), *map(named.get, pair.forward._places)
        )
    except (TypeError, ValueError):
        with torch.no_grad():  # so that the error points at the user's own source
            _call(trainer, values)
        raise
    return outputs[: len(kernel._outputs)]


class _Function(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(pair: Pair, count: int, *values: Any) -> tuple[Any, ...]:
        runner = _runner(pair.forward)
        return _as_tuple(runner.op(*runner.operands(values)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.pair, ctx.count, *values = inputs
        kept = ctx.pair.kept(values, output)
        tensors = {name: each for name, each in kept.items() if isinstance(each, torch.Tensor)}
        ctx.numbers = {name: each for name, each in kept.items() if name not in tensors}
        ctx.names, ctx.models = (
            list(tensors),
            [(each.shape, each.dtype, each.device) for each in output],
        )
        ctx.save_for_backward(*tensors.values())
        ctx.set_materialize_grads(False)
        ctx.params = {
            at: (each.shape, each.device)
            for at, each in enumerate(values)
            if isinstance(each, torch.Tensor) and at not in ctx.pair.forward._arrays
        }

    @staticmethod
    def backward(ctx: Any, *seeds: Any) -> tuple[Any, ...]:
        pair: Pair = ctx.pair
        if any(seed is not None for seed in seeds[ctx.count :]):  # a gradient of a gradient
            needs = zip(pair.forward._places, ctx.needs_input_grad[2:], strict=True)
            pair = _trainer(pair.forward).pair(
                tuple(name for name, is_needed in needs if is_needed)
            )
        named = ctx.numbers | dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        for name, n in pair.seeds.items():
            shape, dtype, device = ctx.models[n]
            named[name] = (
                torch.zeros(shape, dtype=dtype, device=device)
                if seeds[n] is None
                else seeds[n].contiguous()
            )
        results = _call(_trainer(pair.backward), list(map(named.get, pair.backward._places)))
        gradients = list(map(dict(zip(pair.gives, results, strict=True)).get, pair.forward._places))
        for at, (shape, device) in ctx.params.items():
            if (gradient := gradients[at]) is not None:
                gradients[at] = gradient.reshape(shape).to(device)
        return None, None, *gradients


class _PlainFunction(torch.autograd.Function):
    """The same in the older form, which torch.func refuses, and which is quicker to call."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Any, ...]:
        outputs = _Function.forward(*inputs)
        _Function.setup_context(ctx, inputs, outputs)
        return outputs

    backward = staticmethod(_Function.backward)


class Operator(CustomOpDef):
    """What `op` gives. It is a CustomOpDef so that `torch.library.opcheck` takes it."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self.kernel = trainer, trainer.kernel
        self._runner = runner = _runner(self.kernel)
        self._namespace, self._name = "tegel", f"{_identifier(self.kernel.name)}_{trainer.key}"
        _LIBRARY.define(self._name + runner.schema, tags=[torch.Tag.pt2_compliant_tag])
        # The second key comes before torch.func's transforms, which an autograd.Function needs.
        for key in ("CompositeImplicitAutograd", "FuncTorchDynamicLayerFrontMode"):
            _LIBRARY.impl(self._name, self._dispatch, key)
        self._opoverload = getattr(torch.ops.tegel, self._name).default

    def _dispatch(self, *operands: Any) -> Any:
        return self._runner.pack(_call(self._trainer, self._runner.values(operands)))

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        values = self.kernel._bind(inputs, named)
        for at in self.kernel._outputs:
            if values[at] is not None:
                raise TypeError(
                    f"an operator makes its outputs, so leave out {self.kernel.arguments[at].name}"
                )
        for at in self.kernel._places_of("input"):
            if isinstance(values[at], (list, tuple)):
                values[at] = torch.tensor(values[at], dtype=self._runner.types[at])
        results = self._opoverload(*self._runner.operands(values))
        return self.kernel._results(*results) if len(self.kernel._outputs) > 1 else results

    def __reduce__(self) -> tuple[Any, ...]:
        trainer = self._trainer
        backward = trainer.given and trainer.given.backward
        return op, (self.kernel, backward, trainer.saved, trainer.constant)


def op(
    kernel: Kernel, backward: Backward = None, saved: Names | None = None, constant: Names = ()
) -> Operator:
    """Registers the kernel with `torch.library`, and gives an operator that is called as it is.

    The backward is derived as `kernel.grad` does it, with `saved` and `constant`, unless it is
    given as a kernel or an .alg file. A float param may be a tensor, and then has a gradient.
    """
    trainer = Trainer(kernel, backward, saved, constant)
    return _operators.get(trainer.key) or _operators.setdefault(trainer.key, Operator(trainer))
