"""A bar on a terminal; otherwise a plain line now and then."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 15


def progress[Item](items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    if log.isEnabledFor(logging.INFO) and sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        layout = "{desc} {bar} {n_fmt}/{total_fmt}, {remaining} left"
        yield from tqdm(items, desc=label, total=total, leave=False, bar_format=layout)
        return
    log.info("%s: started", label)
    start = said = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - said > _SECONDS_BETWEEN_LINES and done < total:
            # The longest tasks come first, so the first few say little about the rest.
            left = f", about {(now - start) * (total - done) / done:.0f} s left" * (4 * done >= total)
            log.info("%s: %d of %d%s", label, done, total, left)
            said = now
