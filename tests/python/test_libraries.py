"""Arrays that mean more than their memory holds: each gives the right result, or raises."""

import dask.array as da
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import tegel
from tegel.dask import apply

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(scope="module")
def scale():
    return tegel.compile("input x: f32[N]\nparam k: f32 = 2\noutput y: f32[N]\ny[i] = k * x[i]", "")


def copier(element):
    return tegel.compile(f"input x: {element}[N]\noutput y: {element}[N]\ny[i] = x[i]", "")


class Tagged(torch.Tensor):
    pass


def test_ordinary_tensors(scale):
    with torch.inference_mode():
        inferred = scale(torch.ones(3), out=torch.empty(3))
    with torch.no_grad():
        weights = scale(torch.nn.Parameter(torch.ones(3)))
    with torch.autocast("cpu"), forward_ad.dual_level():
        cast = scale(torch.ones(3).as_subclass(Tagged), k=torch.tensor(2.0))
    assert inferred.tolist() == weights.tolist() == cast.tolist() == [2, 2, 2]
    assert scale(inferred).tolist() == [4, 4, 4]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "alias", [lambda t: t, lambda t: t[:], torch.detach, lambda t: t.as_subclass(Tagged)]
)
@pytest.mark.parametrize("source", [np.full(3, 5, "f4"), torch.full((3,), 5.0)])
def test_autograd_hears_of_a_write_to_what_it_saved(scale, mode, alias, source):
    weights, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weights * saved).sum()
    out = alias(saved)
    with mode():
        scale(source, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_reading_a_saved_tensor_is_no_write(scale):
    weights, saved = torch.ones(3, requires_grad=True), torch.full((3,), 7.0)
    loss = (weights * saved).sum()
    scale(saved)
    assert torch.autograd.grad(loss, weights)[0].tolist() == [7, 7, 7]


USES = {
    "input": lambda scale, t: scale(t),
    "output": lambda scale, t: scale(np.ones(3, "f4"), out=t),
    "param": lambda scale, t: torch.as_tensor(scale(np.ones(3, "f4"), k=t[0])),
}


def with_tangent(f, t):
    with forward_ad.dual_level(), torch.no_grad():
        return f(forward_ad.make_dual(t, torch.ones(3)))


def with_fakes(f, t):
    with FakeTensorMode() as mode:
        return f(mode.from_tensor(t))


class Module(torch.nn.Module):
    def __init__(self, f):
        super().__init__()
        self.f = f

    def forward(self, t):
        return self.f(t)


WAYS = {
    "gradient": lambda f, t: f(t.requires_grad_()),
    "tangent": with_tangent,
    "jvp": lambda f, t: torch.func.jvp(f, (t,), (t,)),
    "grad": lambda f, t: torch.func.grad(lambda t: f(t).sum())(t),
    "vmap": lambda f, t: torch.vmap(f)(t.repeat(2, 1)),
    "functionalize": lambda f, t: torch.func.functionalize(f)(t),
    "make_fx": lambda f, t: make_fx(f)(t),
    "make_fx before dispatch": lambda f, t: make_fx(f, pre_dispatch=True)(t),
    "make_fx of fakes": lambda f, t: make_fx(f, tracing_mode="fake")(t),
    "export": lambda f, t: torch.export.export(Module(f), (t,)),
    "fake mode": with_fakes,
    "fake": lambda f, t: f(FakeTensorMode().from_tensor(t)),
    "meta": lambda f, t: f(t.to("meta")),
    "negated": lambda f, t: f(torch.complex(t, t).conj().imag),
    "zeroes with no memory": lambda f, t: f(torch._efficientzerotensor(9)[6:]),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("use", USES)
def test_what_pytorch_keeps_beside_the_memory_is_never_dropped(scale, use, way):
    with pytest.raises(TypeError, match=r"\b[xyk] (is|requires|must be a dense)"):
        WAYS[way](lambda t: USES[use](scale, t), torch.ones(3))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_of_other_layouts(scale):
    ones = torch.ones(3)
    masked = torch.masked.masked_tensor(ones, ones > 1)
    for tensor in (ones.to_sparse(), ones.to_mkldnn(), masked, torch.nn.UninitializedBuffer()):
        with pytest.raises((TypeError, ValueError)):
            scale(tensor)


@pytest.mark.filterwarnings("error:Dynamo does not know")
def test_torch_compile_runs_the_call_each_time(scale):
    compiled = torch.compile(lambda t: scale(t + 1) + 1, backend="aot_eager")
    assert [compiled(torch.full((1,), n)).item() for n in (1.0, 2.0)] == [5, 7]
    weights, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    with pytest.raises(TypeError, match="x requires a gradient"):
        compiled(weights)
    loss = (weights * saved).sum()
    torch.compile(lambda t: scale(t + 1, out=saved), backend="aot_eager")(torch.ones(3))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(RuntimeError, match="tegel kernel; use tegel.torch.op"):
        torch.compile(lambda t: scale(t), backend="aot_eager", fullgraph=True)(saved)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_custom_op_can_be_traced_and_differentiated(scale):
    op = torch.library.custom_op(
        "tests::scale", lambda x: scale(x), mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    op.register_fake(torch.empty_like)
    op.register_autograd(lambda context, gradient: op(gradient))
    x = torch.arange(3.0, requires_grad=True)
    assert make_fx(lambda t: op(t))(torch.ones(3))(x).tolist() == [0, 2, 4]
    assert torch.vmap(op)(torch.ones(2, 1)).tolist() == [[2], [2]]
    compiled = torch.compile(lambda t: op(t).sum(), backend="aot_eager", fullgraph=True)
    assert torch.autograd.grad(compiled(x), x)[0].tolist() == [2, 2, 2]


def test_an_autograd_function_can_be_transformed(scale):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda x: scale(x))
        setup_context = staticmethod(lambda context, inputs, output: None)
        backward = staticmethod(lambda context, gradient: Double.apply(gradient))
        jvp = staticmethod(lambda context, tangent: Double.apply(tangent))

    ones = torch.ones(3)
    assert torch.func.grad(lambda x: Double.apply(x).sum())(ones).tolist() == [2, 2, 2]
    assert torch.func.jvp(Double.apply, (ones,), (3 * ones,))[1].tolist() == [6, 6, 6]


@pytest.mark.parametrize(
    "element, formula, value",
    [
        ("i64", "i64(x[i]) << 40", 1 << 40),
        ("u64", "u64(x[i]) << 40", 1 << 40),
        ("index", "index(x[i]) << 40", 1 << 40),
        ("f64", "f64(x[i]) / 3", 1 / 3),
    ],
)
def test_jax_does_not_narrow_a_result(element, formula, value):
    kernel = tegel.compile(f"input x: u8[N]\noutput y: {element}[N]\ny[i] = {formula}", "")
    assert kernel(jnp.ones(1, "uint8")).tolist() == [value]
    with jax.enable_x64():
        result = kernel(jnp.ones(1, "uint8"))
        assert isinstance(result, jax.Array) and result.tolist() == [value]


@pytest.mark.parametrize(
    "element, dtype", [("f32", "float32"), ("bf16", "bfloat16"), ("f16", "float16"), ("bool", bool)]
)
def test_a_jax_array_is_read_and_never_written(element, dtype):
    kernel, ones, zeroes = copier(element), jnp.ones(3, dtype), jnp.zeros(3, dtype)
    result = kernel(ones)
    assert isinstance(result, jax.Array) and result.dtype == dtype and result.all()
    with pytest.raises(ValueError, match="y is read-only"):
        kernel(ones, out=zeroes)
    assert not zeroes.any()


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.jacfwd])
def test_jax_tracers(scale, transform):
    with pytest.raises(TypeError):
        transform(lambda x: scale(x).sum())(jnp.ones(3))
    with pytest.raises(TypeError):
        transform(lambda k: scale(jnp.ones(3), k=k).sum())(2.0)


def test_only_a_buffer_of_u16_stands_for_bf16():
    for bits in (torch.ones(3, dtype=torch.uint16), jnp.ones(3, "uint16")):
        with pytest.raises(TypeError, match="x holds u16, but must hold bf16"):
            copier("bf16")(bits)
    assert copier("bf16")(np.full(1, 0x3F80, "u2")).tolist() == [1]
    with pytest.raises(TypeError, match="x holds bfloat16, but must hold u16"):
        copier("u16")(np.ones(3, ml_dtypes.bfloat16))


@pytest.mark.filterwarnings("ignore::tegel.dask.WholeInputWarning")
def test_a_mask_is_never_ignored(scale):
    masked, ones = np.ma.array([1, 50], "f4", mask=[0, 1]), np.ones(2, "f4")
    hidden = da.ones(2, dtype="f4").map_blocks(lambda _: masked, meta=ones)

    class InFile:
        shape, dtype, ndim = masked.shape, masked.dtype, 1

        def __getitem__(self, part):
            return masked[part]

    for call in (
        lambda: scale(masked),
        lambda: apply(scale, InFile()).compute(),
        lambda: scale(ones, out=masked),
        lambda: scale(ones, k=masked[1]),
        lambda: apply(scale, masked),
        lambda: apply(scale, ones, k=np.ma.array(3, mask=True)),
        lambda: apply(scale, da.from_array(masked, chunks=1)).compute(),
        lambda: apply(scale, da.from_array(masked, chunks=1), chunks=2).compute(),
        lambda: apply(scale, hidden).compute(),
    ):
        with pytest.raises(TypeError, match="has masked elements"):
            call()
    assert masked.data.tolist() == [1, 50]
    whole = np.ma.array(ones, mask=False)
    assert scale(whole).tolist() == apply(scale, whole).compute().tolist() == [2, 2]


def test_a_subclass_with_its_own_arithmetic_is_refused(scale, tmp_path):
    class Metres(np.ndarray):
        def __array_ufunc__(self, *arguments, **named):
            return NotImplemented

    ones = np.ones(2, "f4")
    with pytest.raises(TypeError, match=r"x is a Metres.*np\.asarray\(x\)"):
        scale(ones.view(Metres))
    with pytest.raises(TypeError, match="x is a Metres"):
        apply(scale, ones.view(Metres))
    mapped = np.memmap(tmp_path / "y", "f4", "w+", shape=2)
    assert scale(ones, out=mapped) is mapped and scale(mapped).tolist() == [4, 4]


def test_dask_does_not_drop_a_gradient(scale):
    with pytest.raises(TypeError, match="x requires a gradient"):
        with_tangent(lambda t: apply(scale, t), torch.ones(3))
