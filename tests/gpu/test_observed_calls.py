"""The comparisons with PyTorch's and JAX's own operations, with arrays on the GPU."""

import json
import sys

from harness import HERE, Case, needs_gpu, needs_jax, needs_torch


@needs_gpu
class ObservedCalls(Case):
    def check(self, script, *arguments, must_be_equal):
        bindings = str(HERE / "observed/cudapack-out/bindings")
        results = json.loads(self.output(sys.executable, script, *arguments, PYTHONPATH=bindings))
        self.assertEqual({case: said for case, said in results.items() if said not in ("equal", "raises")}, {})
        self.assertEqual([case for case in must_be_equal if results[case] != "equal"], [])

    @needs_torch
    def test_torch_modes(self):
        modes = ("eager", "jit.trace", "make_fx", "export", "compile")
        cases = [f"{mode}: {operation}" for mode in modes for operation in ("out", "inout", "undeclared", "view")]
        self.check("torch_modes.py", "cuda", "natively", must_be_equal=[*cases, "compiled reverse: in a Function"])

    @needs_jax
    def test_jax_transformations(self):
        cases = ["jit: out", "vmap: out", "scan in shard_map: out", "grad of shard_map: custom_vjp"]
        self.check("jax_transformations.py", "gpu", must_be_equal=cases)
