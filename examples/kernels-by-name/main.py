"""Run `cudapack build` first. Needs a GPU and CuPy."""

import sys
from pathlib import Path

import cupy

OUT = Path(__file__).parent / "cudapack-out"
sys.path.insert(0, str(OUT / "bindings"))
import filters

# Any loader finds the kernel by its plain name.
numbers = cupy.arange(4, dtype="int32")
add_two = cupy.RawModule(path=str(OUT / "modules/filters.fatbin")).get_function("addTwo")
add_two((1,), (4,), (numbers, numbers, cupy.int32(4)))
print("addTwo:", numbers.tolist())

# The generated launcher also checks the arguments' types.
values = cupy.ones(4, dtype="float32")
filters.scale_f32(values, 2.5, 4, grid=1, block=4)
print("scale_f32:", values.tolist())
