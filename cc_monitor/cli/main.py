"""The entry point, and the one place where a failure becomes a message and a status."""

import logging
import signal
import sys

import click

from cc_monitor import __version__
from cc_monitor.cli import (
    bench,
    corrupt,
    demo,
    doctor,
    evaluate,
    export,
    fit,
    mine,
    play,
    run,
    train,
)
from cc_monitor.errors import MonitorError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def cli() -> None:
    """Find what a vehicle's camera sees that its training data did not cover.

    An INPUT is a ROS 2 bag, a ROS 1 bag, a video, a folder of pictures or one picture.
    """


for verb in (run, fit, train, export, evaluate, corrupt, mine, play, demo, bench, doctor):
    cli.add_command(verb.command)


def main() -> None:
    log = logging.getLogger("cc_monitor")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(cli.main(prog_name="cc-monitor", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        print("Stopped.", file=sys.stderr)
        sys.exit(130)
    except (MonitorError, OSError) as error:
        sys.exit(f"Error: {error}")
