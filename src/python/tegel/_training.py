"""Pairs a kernel with its backward, for either framework."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from tegel import _shapes
from tegel._kernel import Kernel, Names, load

Backward = Kernel | str | os.PathLike[str] | None


def digest(*parts: object) -> str:
    """The same in every process, so that a framework may cache what it compiles."""
    keys = [
        (part._portable_request(), part.threads) if isinstance(part, Kernel) else part
        for part in parts
    ]
    return hashlib.sha256(ascii(keys).encode()).hexdigest()[:15]


def is_float(kernel: Kernel, at: int) -> bool:
    return "f" in kernel.arguments[at].type


class Pair(NamedTuple):
    forward: Kernel  # its outputs are the kernel's, and then what it saves
    backward: Kernel
    seeds: dict[str, int]  # for each OUT_grad, which of the forward's outputs it belongs to
    gives: tuple[str | None, ...]  # what each of the backward's outputs is the gradient of
    takes: tuple[tuple[str, int], ...]  # the forward's arguments that the backward needs

    def kept(self, values: Sequence[Any], outputs: Sequence[Any]) -> dict[str, Any]:
        """What the backward takes from a call of the forward, by name."""
        known = list(values)
        for at, output in zip(self.forward._outputs, outputs, strict=True):
            known[at] = output
        if any(
            known[at] is None and self.forward.arguments[at].kind == "size" for _, at in self.takes
        ):
            sizes = _shapes.bind_sizes(self.forward, known)
            known = [sizes[at] if value is None else value for at, value in enumerate(known)]
        return {name: known[at] for name, at in self.takes}


class Trainer:
    """Makes a pair for each set of arguments that gradients are asked of."""

    def __init__(
        self,
        kernel: Kernel,
        backward: Backward = None,
        saved: Names | None = None,
        constant: Names = (),
    ) -> None:
        if not isinstance(kernel, Kernel):
            raise TypeError(f"expected a kernel from tegel.load or tegel.compile, not {kernel!r}")
        if saved is None:  # a schedule is for the algorithm as it stands
            saved = "auto" if kernel._request.schedule_text is None else ()
        self.kernel, self.saved, self.constant = kernel, saved, constant
        self.has_gradient = any(is_float(kernel, at) for at in kernel._outputs)
        self.pairs: dict[tuple[str, ...], Pair] = {}
        self.given = None if backward is None else self._match(backward)
        self.key = digest(kernel, self.given and digest(self.given.backward), saved, constant)

    def _pair(self, backward: Kernel, seeds: dict[str, int], gives: Sequence[str | None]) -> Pair:
        forward = self.kernel
        inputs = [backward.arguments[at].name for at in backward._inputs]
        if saved := [name for name in inputs if name not in forward._places and name not in seeds]:
            floats = [each.name for each in forward.arguments if each.name in gives]
            forward = forward.grad(*floats, saved=saved, constant=self.constant, forward=True)
        taken = {each.name for each in backward.arguments if each.kind in ("input", "param")}
        takes = tuple(item for item in forward._places.items() if item[0] in taken)
        return Pair(forward, backward, seeds, tuple(gives), takes)

    def _match(self, backward: Kernel | str | os.PathLike[str]) -> Pair:
        kernel = self.kernel
        if not isinstance(backward, Kernel):
            backward = load(backward, target=kernel._request.target, threads=kernel.threads)
        seeds = {f"{name}_grad": n for n, name in enumerate(kernel._output_names())}
        takers = {
            f"{each.name}_grad": each.name for each in kernel.arguments if each.kind != "output"
        }
        gives = [takers.get(name) for name in backward._output_names()]
        if not any(gives):
            raise ValueError(f"{backward._signature()} has no output among {', '.join(takers)}")
        return self._pair(
            backward, {name: n for name, n in seeds.items() if name in backward._places}, gives
        )

    def pair(self, of: tuple[str, ...]) -> Pair:
        if self.given:
            if missing := [name for name in of if name not in self.given.gives]:
                raise ValueError(
                    f"a gradient of {missing[0]} is needed, and the backward "
                    f"{self.given.backward._signature()} has no output {missing[0]}_grad"
                )
            return self.given
        if of not in self.pairs:
            kernel = self.kernel
            backward = kernel.grad(*of, saved=self.saved, constant=self.constant)
            floats = [n for n, at in enumerate(kernel._outputs) if is_float(kernel, at)]
            inputs = [backward.arguments[at].name for at in backward._inputs]
            fresh = [name for name in inputs if name not in kernel._places]
            self.pairs[of] = self._pair(backward, dict(zip(fresh, floats, strict=False)), of)
        return self.pairs[of]
