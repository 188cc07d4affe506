"""Gradients, shapes, and kernels as operators of PyTorch and JAX."""

import copy
import re
import runpy
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support import ROOT, random

import tegel

FILTER = """
input  a:     T[M, N]
input  w:     T[K]
param  gain:  T = 1.5
param  skip:  i32 = 0
output out:   T[M, N - K + 1 - skip]
output place: i32[M]
output size:  T[M]
c[i, j]   = sum(w[k] * a[i, j + k] for k in 0..K)
out[i, j] = tanh(c[i, j]) * gain
place[i]  = i32(argmax(a[i, j] for j in 0..N))
size[i]   = sum(a[i, j] * a[i, j] for j in 0..N)
"""
SQUARE = "input x: f32[N]\noutput y: f32[N]\ny[i] = x[i] * x[i]"


@pytest.fixture(scope="module")
def wide():
    return tegel.compile(FILTER.replace("T", "f64"), name="filter")


@pytest.fixture(scope="module")
def narrow():
    return tegel.compile(FILTER.replace("T", "f32"), name="filter")


def plain(library, a, w, gain=1.5):
    width = a.shape[-1] - len(w) + 1
    c = sum(w[k] * a[..., k : k + width] for k in range(len(w)))
    return (library.tanh(c) * gain).sum() + (a * a).sum()


def loss_of(op):
    def loss(a, w, gain=1.5):
        results = op(a, w, gain=gain)
        return results.out.sum() + results.size.sum()

    return loss


def tensors(*shapes):
    return [torch.tensor(random(shape, "f8", n)).requires_grad_() for n, shape in enumerate(shapes)]


def test_a_gradient_is_a_kernel(wide):
    a, w, gain = tensors((5, 9), 3, ())
    expected = torch.autograd.grad(plain(torch, a, w, gain), [w, gain])
    backward = wide.grad("w", "gain")
    assert "output w_grad:" in backward.algorithm
    got = backward(a.detach(), w.detach(), np.ones((5, 7)), np.ones(5), gain=gain.item())
    torch.testing.assert_close(tuple(got), expected)


def test_what_has_no_gradient_is_refused_at_its_line():
    product = tegel.compile("input x: f32[N]\noutput y: f32[]\ny[] = prod(x[i] for i in 0..N)")
    with pytest.raises(tegel.CompileError, match="cannot pass through a product") as caught:
        product.grad()
    assert [each[0::3] for each in caught.value.diagnostics] == [("error", 3), ("help", 0)]
    with pytest.raises(tegel.CompileError, match="no float input or param"):
        product.grad("z")
    assert tegel.torch.op(product)(torch.tensor([2.0, 3.0])) == 6


def test_shapes_without_a_call(narrow):
    shapes = narrow.shapes(torch.empty(5, 9, device="meta"), [1, 2, 3], skip=1)
    assert shapes == {"out": ((5, 6), "f4"), "place": ((5,), "i4"), "size": ((5,), "f4")}
    assert narrow.shapes(M=2, N=4, K=4)["out"].shape == (2, 1)
    with pytest.raises(ValueError, match="negative extent"):
        narrow.shapes(M=2, N=4, K=9)
    with pytest.raises(ValueError, match=r"a has the shape \[5, 9\], but must have \[4, 9\]"):
        narrow.shapes(np.empty((5, 9)), np.empty(3), M=4)


def test_lists_are_inputs():
    square = tegel.compile(SQUARE)
    assert square([1, 2.5]).tolist() == square((1, 2.5)).tolist() == [1, 6.25]
    assert square([]).shape == (0,)
    small = tegel.compile(SQUARE.replace("f32", "u8"))
    assert small([True, 3]).tolist() == [1, 9]
    with pytest.raises(ValueError, match="x is u8, which cannot hold 256"):
        small([1, 256])
    with pytest.raises(TypeError, match="x holds float64, but must hold u8"):
        small([1.5])
    with pytest.raises(TypeError, match=r"convert it: x.to\(torch.uint8\)"):
        small(torch.ones(2))


def test_torch_checks_the_operator(wide):
    op, (a, w, gain) = tegel.torch.op(wide), tensors((5, 9), 3, ())
    torch.library.opcheck(op, (a, w), {"gain": 2.0})
    assert torch.autograd.gradcheck(lambda a, w, gain: op(a, w, gain=gain)[::2], (a, w, gain))
    assert torch.autograd.gradgradcheck(lambda a, w: op(a, w)[::2], (a, w))
    assert copy.deepcopy(op) is op


def test_torch_compiles_and_exports_it(wide):
    class Model(torch.nn.Module):
        forward = staticmethod(loss_of(tegel.torch.op(wide)))

    compiled = torch.compile(Model(), fullgraph=True, dynamic=True, backend="aot_eager")
    free = torch.export.Dim.DYNAMIC
    exported = torch.export.export(
        Model(), tuple(tensors((5, 9), 3)), dynamic_shapes=({0: free, 1: free}, None)
    ).module()
    for shape in (5, 9), (6, 11):
        a, w = tensors(shape, 3)
        expected = torch.autograd.grad(plain(torch, a, w), [a, w])
        with torch.compiler.set_stance("default" if shape == (5, 9) else "fail_on_recompile"):
            torch.testing.assert_close(torch.autograd.grad(compiled(a, w), [a, w]), expected)
        torch.testing.assert_close(torch.autograd.grad(exported(a, w), [a, w]), expected)


def test_torch_maps_it(wide):
    loss, (a, w) = loss_of(tegel.torch.op(wide)), tensors((5, 2, 9), 3)
    mapped = torch.vmap(loss, (1, None))(a, w)
    torch.testing.assert_close(mapped[1], plain(torch, a[:, 1], w))
    expected = torch.autograd.grad(plain(torch, a, w), w)[0]
    torch.testing.assert_close(torch.autograd.grad(mapped.sum(), w)[0], expected)
    each = torch.vmap(torch.func.grad(loss, 1), (1, None))(a, w)
    torch.testing.assert_close(each.sum(0), expected)
    with pytest.raises(NotImplementedError, match="no forward-mode"):
        torch.func.jvp(loss, (a[:, 0], w), (a[:, 0], w))


def test_an_error_in_training_points_at_the_users_source(wide):
    with pytest.raises(ValueError, match=r"filter\.alg:6:8: error: dimension 1 of out"):
        tegel.torch.op(wide)(*tensors((5, 2), 9))


def test_a_backward_of_ones_own(tmp_path):
    text = (
        "input y: f32[N]\ninput y_grad: f32[N]\noutput x_grad: f32[N]\nx_grad[i] = y_grad[i] + y[i]"
    )
    (tmp_path / "own.alg").write_text(text)
    square, x = tegel.compile(SQUARE), torch.tensor([2.0, 3.0], requires_grad=True)
    tegel.torch.op(square, backward=tmp_path / "own.alg")(x).sum().backward()
    op = tegel.jax.op(square, backward=tegel.compile(text))
    assert (
        x.grad.tolist()
        == jax.grad(lambda x: op(x).sum())(jnp.array([2.0, 3.0])).tolist()
        == [5, 10]
    )
    with pytest.raises(ValueError, match="has no output among x_grad"):
        tegel.torch.op(square, backward=square)


def test_jax_traces_differentiates_and_maps_it(narrow):
    loss, a, w = loss_of(tegel.jax.op(narrow)), jnp.array(random((2, 5, 9))), jnp.array(random(3))

    def results(loss):
        every = jax.jit(jax.vmap(jax.value_and_grad(loss, (0, 1, 2)), (0, None, None)))
        second = jax.grad(lambda w: (jax.grad(loss, 1)(a[0], w) ** 2).sum())
        return jax.tree.leaves((every(a, w, 2.0), second(w), loss(a[0], w)))

    for got, expected in zip(results(loss), results(lambda *all: plain(jnp, *all)), strict=True):
        np.testing.assert_allclose(got, expected, rtol=2e-4)
    assert "custom_call @tegel" in jax.jit(loss).lower(a[0], w).as_text()


def test_what_jax_is_refused(narrow, wide):
    op, a, w = tegel.jax.op(narrow), jnp.ones((5, 9)), jnp.ones(3)
    with pytest.raises(TypeError, match="rests on a traced number"):
        jax.jit(op)(a, w, skip=1)
    assert jax.jit(op, static_argnames="skip")(a, w, skip=1).out.shape == (5, 6)
    with pytest.raises(TypeError, match=r"convert it: jnp.asarray\(w, jnp.float32\)"):
        op(a, w.astype("i4"))
    with pytest.raises(TypeError, match="jax_enable_x64"):
        tegel.jax.op(wide)(a, w)
    with pytest.raises(TypeError, match=r"call tegel.jax.op\(kernel\) instead"):
        jax.jit(narrow)(a, w)
    pick = tegel.compile("input t: f32[N]\ninput at: i32[]\noutput v: f32[]\nv[] = t[at[]]")
    with pytest.raises(Exception, match="t is read at 7"):
        jax.jit(tegel.jax.op(pick))(w, jnp.array(7)).block_until_ready()


def test_an_inout_is_declared_to_change():
    add = tegel.compile(
        "inout total: f32[N]\ninput x: f32[N]\noutput old: f32[N]\n"
        "old[i] = total[i]\ntotal.next[i] = total[i] + x[i]"
    )
    op, total, x = tegel.torch.op(add), torch.zeros(2), torch.tensor([1.0, 2.0])
    torch.library.opcheck(op, (total, x))

    @torch.compile(fullgraph=True, backend="aot_eager")
    def twice(total, x):
        op(total, x)
        return op(total, x) + total

    assert twice(total, x).tolist() == [3, 6] and total.tolist() == [2, 4]
    totals = torch.zeros(2, 2)
    torch.vmap(op, (0, None))(totals, x)
    assert totals.tolist() == [[1, 2], [1, 2]]
    with pytest.raises(TypeError, match="since it has an inout"):
        op(total, x.requires_grad_())

    step = tegel.compile("inout n: i32[]\nn.next[] = n[] + 1")
    count, before = torch.tensor(4, dtype=torch.int32), jnp.array(4)
    assert tegel.torch.op(step)(count) is None and count == 5
    assert tegel.jax.op(step)(before) == 5 and before == 4
    results = jax.jit(tegel.jax.op(add))(jnp.ones(2), jnp.ones(2))
    assert (results.old.tolist(), results.total.tolist()) == ([1, 1], [2, 2])


def test_neither_framework_is_imported_unasked():
    code = "import sys, tegel; assert not {'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_training_examples(capsys):
    torch.set_num_threads(1)  # its idle threads would spin on the cores that tegel's need
    for name in "fit_camera", "train_network":
        runpy.run_path(f"{ROOT}/examples/{name}.py")
    assert capsys.readouterr().out.splitlines() == [
        "balance 1.30 1.00 0.80, sharpen 0.60, gamma 0.45",
        "accuracy 100%",
    ]


def test_the_manuals_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/gradients.md").read_text()
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    np.testing.assert_allclose(names["a"].grad, names["a_grad"], atol=1e-5)
    np.testing.assert_allclose(names["from_jax"], names["a_grad"], atol=1e-5)
