"""What must be one for the whole process, however many times and in however many versions this package is imported."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from typing import Any


def shared(topic: str) -> dict[Any, Any]:
    table: dict[Any, Any] = vars(sys).setdefault(f"_cudapack_{topic}", {})
    return table


def ordinal(topic: str, group: Hashable, member: Hashable) -> int:
    """Its place among the members of the group, from one, in the order in which they first came."""
    members = shared(topic).setdefault(group, {})
    return int(members.setdefault(member, len(members) + 1))
