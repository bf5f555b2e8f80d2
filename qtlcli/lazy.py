"""`functools.cached_property`, without the lock that before Python 3.12 lets only one thread compute at a time."""

import sys
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.version_info >= (3, 12):
    lazy = cached_property
else:
    from contextlib import nullcontext

    def lazy(method):
        attribute = cached_property(method)
        attribute.lock = nullcontext()  # it is shared by all instances, and no instance is shared by threads
        return attribute
