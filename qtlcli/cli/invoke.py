"""Run one workflow: settings in, logs to standard error, and an exit code for every way it can end."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from qtlcli.errors import InputError, RunError


class _Stopped(BaseException):
    """SIGINT or SIGTERM. Unwinding releases the lock and removes drafts."""


def invoke(workflow: str, flags: Mapping[str, Any], *arguments: Any) -> None:
    """Call `qtlcli.workflows.<workflow>.run(settings, *arguments)`."""

    def stop(number: int, _frame: object) -> None:
        raise _Stopped(number)

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        from qtlcli.config import load_settings

        given = {key.replace("__", "."): value for key, value in flags.items() if value not in (None, ())}
        config, pairs = given.pop("config", None), given.pop("pairs", ())
        settings = load_settings(config, given, pairs)
        _start_logging(settings.quiet)
        gc.set_threshold(1_000_000)  # importing makes many objects and no garbage
        sys.setswitchinterval(2e-4)  # a thread that leaves a short kernel must not wait 5 ms for the GIL
        import_module(f"qtlcli.workflows.{workflow}").run(settings, *arguments)
    except InputError as error:
        _fail(2, str(error))
    except RunError as error:
        _fail(1, str(error))
    except _Stopped as stopped:
        _fail(128 + stopped.args[0], f"stopped by {signal.Signals(stopped.args[0]).name}. Run it again to go on.")
    except BrokenPipeError:
        _fail(1, "the output pipe was closed before everything was written.")
    except OSError as error:
        _fail(1, f"cannot write {error.filename or 'the results'}: {error.strerror or error}.")
    except MemoryError:
        _fail(1, "out of memory. Lower --jobs, or use fewer markers.")
    except Exception as error:
        if os.environ.get("QTLCLI_DEBUG"):
            raise
        _fail(1, f"unexpected {type(error).__name__}: {error}. Set QTLCLI_DEBUG=1 to see where.")
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _fail(code: int, message: str) -> NoReturn:
    with suppress(OSError):
        print(f"qtlcli: error: {message}", file=sys.stderr)
    raise SystemExit(code)


def _start_logging(quiet: bool) -> None:
    class Format(logging.Formatter):
        def formatMessage(self, record: logging.LogRecord) -> str:
            stamp = "" if terminal else self.formatTime(record, "%Y-%m-%d %H:%M:%S ")
            return stamp + ("warning: " if record.levelno >= logging.WARNING else "") + record.message

    terminal = bool(sys.stderr and sys.stderr.isatty())
    handler = logging.NullHandler() if quiet else logging.StreamHandler()
    handler.setFormatter(Format())
    logging.raiseExceptions = False  # a closed standard error must not fail the run
    logging.captureWarnings(True)
    logging.getLogger().handlers = [handler]
    logging.getLogger("qtlcli").setLevel(logging.WARNING if quiet else logging.INFO)
