"""Run `cudapack build` first."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "cudapack-out/bindings"))
import diamond

try:
    print("counter:", diamond.walk_and_count(32))
except diamond.Error as error:
    print("no GPU:", error)
