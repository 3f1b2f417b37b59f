"""`cc-monitor corrupt`."""

from pathlib import Path

import click

from cc_monitor.cli.options import PATH, Positive, out_option

DEFAULT_LEVELS = {"fog": 0.01, "rain": 0.6, "noise": 0.01, "box": 0.05, "dead_pixels": 0.001}


@click.command("corrupt")
@click.argument("dataset", type=PATH)
@out_option("A new folder for the copy.")
@click.option("--kind", type=click.Choice(list(DEFAULT_LEVELS)), required=True)
@click.option(
    "--level",
    type=Positive(),
    help="At most 1. fog: beta per metre (0.01). rain: strength (0.6). noise: standard deviation "
    "on [0, 1] (0.01). box, dead_pixels: share of the area (0.05, 0.001).",
)
@click.option("--seed", type=click.IntRange(0), default=0)
def command(dataset: Path, out: Path, kind: str, level: float | None, seed: int) -> None:
    """Copy a data set or folder with its frames corrupted, and its labels as they are."""
    from cc_monitor.evaluation.corrupting import Corruption, write_corrupted

    if level and level > 1:
        raise click.BadParameter("it must be at most 1", param_hint="--level")
    methods = write_corrupted(dataset, Corruption(kind, level or DEFAULT_LEVELS[kind], seed), out)
    for method, count in methods.items():
        click.echo(f"Depth of {count} frames: {method}.")
    click.echo(f"Wrote {out}.")
