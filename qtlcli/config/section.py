"""What every group of settings is built from."""

from typing import Annotated

from msgspec import Meta, Struct

# In a config file, a path is relative to that file.
FilePath = Annotated[str, Meta(min_length=1, title="path")]
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]
OpenShare = Annotated[float, Meta(gt=0, lt=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A frozen group of settings. A `ValueError` from `__post_init__` is reported as bad input."""
