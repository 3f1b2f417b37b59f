"""`cc-monitor demo`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from cc_monitor.cli.options import PATH, engine_settings, fps_option, options_for, topic_option
from cc_monitor.cli.run import EXTRAS, summarise
from cc_monitor.errors import MonitorError
from cc_monitor.settings import EngineSettings, StreamSettings


def _synthetic(out: Path, settings: EngineSettings) -> tuple[Path, str]:
    """The drive, and a model fitted on another stretch of the same road."""
    from cc_monitor.frames import demo_drive
    from cc_monitor.frames.inputs import Input
    from cc_monitor.model_folder import load_model
    from cc_monitor.training.fit import FitJob, fit
    from cc_monitor.training.recipe import FitOptions

    model, clean, drive = load_model(settings.model), out / "clean.mp4", out / "drive.mp4"
    click.echo("Rendering a country road, and fitting the monitor on a clean stretch of it.")
    demo_drive.write_video(clean, demo_drive.clean_stretch())
    demo_drive.write_video(drive, demo_drive.eventful_stretch())
    fit([FitJob(model, [Input(clean)], out / "model", settings, StreamSettings())], FitOptions())
    return drive, str((out / "model").resolve())


class _Story:
    """Shows the flags as they change."""

    def __init__(self) -> None:
        self.changes: list[list[str]] = []
        self._start_ns = 0

    def add(self, row: dict[str, str]) -> None:
        causes = [cause for cause in row["causes"].split("|") if cause]
        if not self.changes:
            self._start_ns = int(row["stamp_ns"])
        if self.changes[-1:] != [causes]:
            self.changes.append(causes)
            flags = f"semantic_flag={row['semantic_flag']} covariate_flag={row['covariate_flag']}"
            seconds = (int(row["stamp_ns"]) - self._start_ns) / 1e9
            click.echo(f"{seconds:6.1f} s  {flags}  {', '.join(causes)}")


def _check_story(changes: list[list[str]]) -> None:
    story = [
        ("unknown_object" in causes, bool({*causes} - {"unknown_object"})) for causes in changes
    ]
    steps = [step for step, before in zip(story, [None, *story], strict=False) if step != before]
    if steps != [(False, False), (True, False), (False, False), (False, True), (False, False)]:
        raise MonitorError(f"expected quiet, an obstacle, quiet, fog and quiet, but got {changes}")


@click.command("demo")
@click.argument("path", metavar="[INPUT]", type=PATH, required=False)
@click.option(
    "--out", type=PATH, default="out/demo", show_default=True, help="Folder for the results."
)
@topic_option
@fps_option
@options_for(EngineSettings, ["model", "backend"])
def command(path: Path | None, out: Path, topic: str, fps: float, **options: Any) -> None:
    """Play a drive to the real node, then write its report.

    With no INPUT it is a rendered drive, with an obstacle and later fog.
    """
    from cc_monitor.frames.inputs import Input
    from cc_monitor.monitor import Monitor
    from cc_monitor.replay.run import Job, run
    from cc_monitor.ros.round_trip import play_to_node

    settings = engine_settings(options)
    drive, model = (path, settings.model) if path else _synthetic(out / "synthetic", settings)
    recording, story = Input(drive, topic, fps), _Story()
    source = recording.open()
    if find_spec("rclpy"):
        play_to_node(source, settings.model_copy(update={"model": model}), story.add)
    else:
        click.echo("There is no ROS 2 here, so the live node is left out.")
    with Monitor(model, settings.backend) as monitor:
        summarise(run(Job(recording, extras=(EXTRAS["video"],)), monitor, out), out)
    if story.changes and not path:
        _check_story(story.changes)
