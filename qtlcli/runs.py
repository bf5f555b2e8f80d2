"""Runs of consecutive rows, such as markers, that are worked on a few at a time."""


def chunks(span: range, size: int = 1000) -> list[range]:
    return [span[start : start + size] for start in range(0, len(span), size)]


def as_slice(span: range, origin: int = 0) -> slice:
    """Indexes, without copying, an array whose first row is number `origin`."""
    return slice(span.start - origin, span.stop - origin)


def slices(count: int, size: int) -> list[slice]:
    """That many rows, `size` at a time."""
    return [as_slice(span) for span in chunks(range(count), size)]
