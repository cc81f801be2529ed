"""The `cautious` command. It imports nothing heavy until a command runs."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from functools import wraps

import typer

from cautious.cluster.faults import is_bad_input
from cautious.errors import GateError
from cautious.jobs.alerts import send_alert
from cautious.progress import supervised_by

from .commands import COMMANDS, Command

# What becomes of an interrupted command's work.
_RESUMES = "Run the same command again to go on where it stopped."
_AFTER_INTERRUPT = dict.fromkeys(("score", "evaluate", "backtest"), _RESUMES)
_STARTS_AGAIN = "The same command will start again from the beginning."
FAILED, BAD_INPUT, GATE_FAILED = 1, 2, 3


def _reported(command: Command) -> Command:
    """Print the command's progress, and turn each foreseen failure into one message."""

    @wraps(command)
    def run(**options: object) -> None:
        from .console import ConsoleSupervisor

        console = ConsoleSupervisor()
        try:
            with supervised_by(console):
                command(**options)
        except KeyboardInterrupt:
            console.fail(f"Interrupted. {_AFTER_INTERRUPT.get(command.__name__, _STARTS_AGAIN)}")
            if command.__name__ == "score" and not os.isatty(0):  # no person pressed Ctrl-C
                send_alert(f"Scoring into {options['out']} was stopped", _RESUMES)
            sys.exit(FAILED)
        except BrokenPipeError:  # as after `| head`; typer ends quietly
            raise
        except Exception as error:
            if isinstance(error, GateError):
                status = GATE_FAILED
            elif is_bad_input(error):
                status = BAD_INPUT
            elif isinstance(error, OSError):
                status = FAILED
            else:
                raise
            console.fail(str(error))
            sys.exit(status)

    return run


def make_app() -> typer.Typer:
    app = typer.Typer(
        help="Give each row of a table one class or a short list, and say why there is doubt.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in COMMANDS:
        app.command()(_reported(command))
    return app


def main() -> None:
    # Dask logs each fault with a traceback, which would bury the one message that explains it.
    logging.getLogger().addHandler(logging.NullHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):  # under cron its encoding may be ASCII
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    atexit.register(gc.freeze)  # The last collection would only slow the exit.
    make_app()(prog_name="cautious")
