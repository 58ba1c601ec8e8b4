"""The `unspoken` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gc
import io
import os
import signal
import sys

import click

from unspoken.launch.cli import inspecting, playing, serving, starting
from unspoken.launch.cli.output import complain
from unspoken.launch.errors import InputError, RunError
from unspoken.launch.standard_streams import tolerate_broken_streams


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="unspoken")
def unspoken() -> None:
    """Cooperative multiplayer bandits in which the players cannot communicate. Start with `unspoken run demo`."""


for command in (playing.run, playing.resume, inspecting.report, inspecting.verify, inspecting.trace):
    unspoken.add_command(command)
for command in (inspecting.watch, serving.serve, serving.play, starting.list_all, starting.init):
    unspoken.add_command(command)


class Interruption(BaseException):
    """Unwinds like Ctrl-C, which click would answer with output of its own. Its argument is the signal."""


def _interrupt(number: int, frame: object) -> None:
    for each in _stop_signals():
        signal.signal(each, signal.SIG_IGN)  # clean-up must not be cut short
    raise Interruption(number)


def _stop_signals() -> list[int]:
    return [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    for number in _stop_signals():
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup is respected
            signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    output = tolerate_broken_streams()
    # BLAS would start an idle thread for each core, whose stacks count against any `ulimit`. Players set their own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        unspoken(prog_name="unspoken")
    except SystemExit as ending:
        if output.error and not isinstance(output.error, BrokenPipeError):
            complain(f"the command finished, but its output could not be written: {output.error.strerror}")
            sys.exit(ending.code or 1)
        raise
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
    except Interruption as interruption:
        complain(" ".join(["Interrupted.", *getattr(interruption, "__notes__", ())]), prefix="")
        sys.exit(128 + interruption.args[0])
    except (InputError, RunError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # there is no need to search for garbage on the way out
