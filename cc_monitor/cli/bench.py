"""`cc-monitor bench`."""

from itertools import islice
from pathlib import Path
from typing import Any, get_args

import click

from cc_monitor.cli.options import PATH, engine_settings, options_for, show, topic_option
from cc_monitor.settings import EngineSettings

BACKENDS = get_args(EngineSettings.model_fields["backend"].annotation)
FRAMES = 40


@click.command("bench")
@click.argument("path", metavar="[INPUT]", type=PATH, required=False)
@click.option("--model", "models", multiple=True, help="May be repeated. [default: every starter]")
@click.option(
    "--backend",
    "backends",
    type=click.Choice(BACKENDS),
    multiple=True,
    help="May be repeated. [default: all]",
)
@options_for(EngineSettings, ["precision", "threads"])
@click.option(
    "--size",
    type=click.IntRange(16, 8192),
    nargs=2,
    default=(720, 1280),
    show_default=True,
    help="Height and width.",
)
@click.option(
    "--rounds",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="Turns for each contender.",
)
@click.option(
    "--out", type=PATH, default="out/bench", show_default=True, help="Folder for bench.json."
)
@topic_option
def command(
    path: Path | None,
    models: tuple[str, ...],
    backends: tuple[str, ...],
    size: tuple[int, int],
    rounds: int,
    out: Path,
    **options: Any,
) -> None:
    """Time models and back ends beside baselines, on INPUT or on a rendered drive."""
    from cc_monitor.evaluation.bench import bench
    from cc_monitor.frames.geometry import resize
    from cc_monitor.frames.synthetic import SyntheticDrive
    from cc_monitor.model_folder import starters

    road = SyntheticDrive()
    pictures = (road.render(frame, obstacle_at=FRAMES) for frame in range(FRAMES))
    if path:
        from cc_monitor.frames.inputs import Input
        from cc_monitor.frames.sampling import sample_frames

        pictures = (rgb for _, rgb in sample_frames(Input(path, options["topic"]), 10**9))
    engines = [
        engine_settings(options | {"model": model, "backend": backend})
        for model in models or starters()
        for backend in backends or BACKENDS[1:]
    ]
    show(bench(engines, [resize(rgb, size) for rgb in islice(pictures, FRAMES)], rounds), out)
