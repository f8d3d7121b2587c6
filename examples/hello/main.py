"""Run `cudapack build` first."""

import sys
from array import array
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "cudapack-out/bindings"))
import vecmath

print("blocks for 1000:", vecmath.blocks_for(1000))
a, b, total = array("f", [1, 2, 3]), array("f", [10, 20, 30]), array("f", [0, 0, 0])
try:
    vecmath.vector_add(a, b, total, 3)
    print("sum:", total.tolist())
except vecmath.Error as error:
    print("no GPU:", error)
