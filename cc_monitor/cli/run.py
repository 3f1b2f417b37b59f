"""`cc-monitor run`."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cc_monitor.cli.options import (
    PATH,
    Positive,
    camera_options,
    chosen_cameras,
    fleet_options,
    out_option,
    raise_failures,
)

if TYPE_CHECKING:
    from cc_monitor.replay.saved_run import RunRecord

EXTRAS = {"video": "overlay.mp4", "masks": "masks", "bag": "bag"}


def summarise(record: "RunRecord", out: Path) -> None:
    from cc_monitor.replay.saved_run import REPORT, read_events

    events = read_events(out)
    rate = record.scored / record.seconds
    click.echo(f"Scored {record.scored} frames on {record.backend}, at {rate:.1f} frames/s.")
    if not record.card.fitted_on:
        click.echo("The model is not fitted to your drives, so domain_shift is never raised.")
    click.echo(f"Events: {len(events)}. Report: {out / REPORT}")


@click.command("run")
@click.argument("paths", metavar="INPUT...", type=PATH, nargs=-1, required=True)
@out_option("Folder for frames.csv, events.json and report.html.")
@click.option("--video", is_flag=True, help="Also write overlay.mp4.")
@click.option("--masks", is_flag=True, help="Also write each frame's maps as PNG files.")
@click.option("--bag", is_flag=True, help="Also write an MCAP bag with the node's topics.")
@click.option("--start", type=click.FloatRange(0), default=0, help="Seconds after the first frame.")
@click.option("--end", type=Positive(), help="Seconds after the first frame.")
@fleet_options
@camera_options
def command(paths: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Score recordings. An interrupted run resumes.

    Of several, each gets a subfolder, beside a ranked events.csv and index.html.
    """
    from cc_monitor.model_folder import load_model
    from cc_monitor.replay.fleet import Fleet
    from cc_monitor.replay.fleet_index import run_alone, run_folder, run_unless_done, write_index
    from cc_monitor.replay.run import Job
    from cc_monitor.replay.saved_run import RunRecord

    extras = tuple(name for option, name in EXTRAS.items() if options[option])
    selection = (options["start"], options["end"] or math.inf, options["stride"], extras)
    paths = tuple({path.resolve(): path for path in paths}.values())
    fleet, several = Fleet(options["engine"], options["address"]), len(paths) > 1
    tried, outcomes = list[Path](), list[object]()
    for camera in chosen_cameras(options, out):
        setup = fleet.setup(camera.engine, camera.settings)
        folders = [run_folder(camera.out, path) if several else camera.out for path in paths]
        jobs = [Job(camera.recording(path), camera.name, *selection) for path in paths]
        work = run_unless_done if several else run_alone
        records = fleet.map(
            [partial(work, j, setup, f) for j, f in zip(jobs, folders, strict=True)], setup
        )
        if several and any(isinstance(record, RunRecord) for record in records):
            width = load_model(camera.engine.model).centres.shape[1]
            count = write_index(camera.out, folders, paths, records, width)
            click.echo(f"Events: {count}. Index: {camera.out / 'index.html'}")
        elif isinstance(records[0], RunRecord):
            summarise(records[0], camera.out)
        tried += paths
        outcomes += records
    raise_failures(tried, outcomes)
