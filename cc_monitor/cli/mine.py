"""`cc-monitor mine`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from cc_monitor.cli.options import (
    PATH,
    camera_options,
    chosen_cameras,
    fleet_options,
    out_option,
    raise_failures,
)


@click.command("mine")
@click.argument("paths", metavar="INPUT...", type=PATH, nargs=-1, required=True)
@out_option("A new folder for the pictures, selection.csv, instances.json and a contact sheet.")
@click.option(
    "--count",
    type=click.IntRange(1, 10_000),
    default=100,
    show_default=True,
    help="Frames to pick.",
)
@fleet_options
@camera_options
def command(paths: tuple[Path, ...], out: Path, count: int, stride: int, **options: Any) -> None:
    """Pick the frames most worth labelling: unusual, and unlike each other."""
    from cc_monitor.files import cache_folder, check_empty
    from cc_monitor.replay.fleet import Fleet
    from cc_monitor.replay.mining import Candidate, most_worthwhile, shortlist
    from cc_monitor.replay.selection import write_selection

    check_empty(out)
    fleet, work = Fleet(options["engine"], options["address"]), cache_folder() / "mining"
    tried, outcomes = list[Path](), list[object]()
    for camera in chosen_cameras(options, out):
        setup, recordings = (
            fleet.setup(camera.engine, camera.settings),
            [camera.recording(p) for p in paths],
        )
        lists = fleet.map(
            [partial(shortlist, r, setup, count, stride, work) for r in recordings], setup
        )
        pool: list[Candidate] = [
            candidate.model_copy(update={"recording": number})
            for number, candidates in enumerate(lists)
            if isinstance(candidates, list)
            for candidate in candidates
        ]
        if chosen := most_worthwhile(pool, count):
            write_selection(recordings, chosen, camera.out)
            click.echo(f"Picked {len(chosen)} frames: {camera.out / 'selection.csv'}")
        tried += paths
        outcomes += lists
    raise_failures(tried, outcomes)
