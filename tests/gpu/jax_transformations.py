"""Compares calls into tests/projects/observed with the same operations in JAX, under each of its transformations.

Usage: jax_transformations.py cpu|gpu. It prints JSON: for each case "equal", "raises", or the values.
"""

import json
import sys

import demo
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 2)
MESH = Mesh(np.array(jax.devices(sys.argv[1])), ("i",))
CONSTANT = np.arange(4, dtype="f4")

with_gradient = jax.custom_vjp(lambda x: demo.twice(x))
with_gradient.defvjp(lambda x: (demo.twice(x), None), lambda _, gradient: (demo.twice(gradient),))


def in_place(x):
    demo.triple(x)
    return x


OPERATIONS = {
    "out": (demo.twice, lambda x: 2 * x),
    "two inputs": (lambda x: demo.product(x, CONSTANT[: len(x)]), lambda x: x * CONSTANT[: len(x)]),
    "struct": (lambda x: demo.scaled(x, demo.Factor(5)), lambda x: 5 * x),
    "inout": (in_place, lambda x: 3 * x),
    "inout and out": (demo.triple_and_copy, lambda x: 6 * x),
    "custom_vjp": (with_gradient, lambda x: 2 * x),
}


def sharded(f, **options):
    return jax.shard_map(f, mesh=MESH, **{"in_specs": P("i"), "out_specs": P("i")} | options)


def scanned(f):
    return lambda x: jax.lax.scan(lambda carry, _: (f(carry), None), x, None, length=2)[0]


def gradient(f):
    return jax.grad(lambda x: (f(x) ** 2).sum())


def weights_gradient(f, x):
    layer = sharded(lambda x, weight: f(x) * weight, in_specs=(P("i"), P()))
    return jax.grad(lambda weight: layer(x, weight).sum())(1.0)


TRANSFORMATIONS = {
    "eager": lambda f, x: f(x),
    "jit": lambda f, x: jax.jit(f)(x),
    "donated": lambda f, x: jax.jit(f, donate_argnums=0)(x + 0),
    "jit of a sharded array": lambda f, x: jax.jit(f)(jax.device_put(x, NamedSharding(MESH, P("i")))),
    "vmap": lambda f, x: jax.vmap(f)(jnp.stack([x, x + 1])),
    "vmap along columns": lambda f, x: jax.jit(jax.vmap(f, 1))(jnp.stack([x, x + 1], 1)),
    "grad": lambda f, x: gradient(f)(x),
    "jvp": lambda f, x: jax.jvp(f, (x,), (x,))[1],
    "jacrev": lambda f, x: jax.jacrev(f)(x),
    "checkpoint": lambda f, x: gradient(jax.checkpoint(f))(x),
    "scan": lambda f, x: scanned(f)(x),
    "cond": lambda f, x: jax.lax.cond(x[0] > 0, f, jnp.negative, x),
    "pmap": lambda f, x: jax.pmap(f)(jnp.stack([x + i for i in range(MESH.size)])),
    "shard_map": lambda f, x: sharded(f)(x),
    "unchecked shard_map": lambda f, x: sharded(f, check_vma=False)(x),
    "psum in shard_map": lambda f, x: sharded(lambda x: jax.lax.psum(f(x), "i"), out_specs=P())(x),
    "scan in shard_map": lambda f, x: sharded(scanned(f))(x),
    "grad of shard_map": lambda f, x: gradient(sharded(f))(x),
    "grad in shard_map": lambda f, x: sharded(gradient(f))(x),
    "grad of weights in shard_map": weights_gradient,
}


def outcome(transformation, ours, theirs, x):
    try:
        got = np.asarray(transformation(ours, x))
    except (TypeError, ValueError):
        return "raises"
    true = np.asarray(transformation(theirs, x))
    return "equal" if np.allclose(got, true) else f"{got}, and JAX gives {true}"


random = np.random.default_rng(21)
results = {
    f"{name}: {operation}": outcome(transformation, *pair, jnp.asarray(random.random(4, "f4") + 1))
    for name, transformation in TRANSFORMATIONS.items()
    for operation, pair in OPERATIONS.items()
}
print(json.dumps(results))
