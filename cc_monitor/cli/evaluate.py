"""`cc-monitor eval`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cc_monitor.cli import eval_events
from cc_monitor.cli.options import (
    PATH,
    F,
    engine_settings,
    fps_option,
    options_for,
    show,
    topic_option,
)
from cc_monitor.settings import EngineSettings

if TYPE_CHECKING:
    from cc_monitor.monitor import Monitor
    from cc_monitor.outputs.findings import Findings


def _common(function: F) -> F:
    out = click.option(
        "--out", type=PATH, help="Folder for the figures as JSON, and a page with plots."
    )
    return out(options_for(EngineSettings)(function))


@contextmanager
def _evaluating(name: str, options: dict[str, Any]) -> Iterator[tuple["Findings", "Monitor"]]:
    from cc_monitor.monitor import Monitor
    from cc_monitor.outputs.findings import Findings

    with Monitor(**engine_settings(options).model_dump()) as monitor:
        findings = Findings(name, f"{monitor.model.folder.name} on {monitor.engine.choice}")
        yield findings, monitor
    show(findings, options["out"])


@click.group("eval")
def command() -> None:
    """The benchmarks."""


command.add_command(eval_events.command)


@command.command()
@click.argument("sets", metavar="SET...", type=PATH, nargs=-1, required=True)
@click.option(
    "--labels",
    type=click.Choice(["smiyc", "roadanomaly", "lostandfound", "streethazards"]),
    help="The labels' convention, if it is not found by itself. Fishyscapes has that of smiyc.",
)
@click.option("--split", default="test", show_default=True, help="Of Lost & Found.")
@_common
def anomaly(sets: tuple[Path, ...], labels: str | None, split: str, **options: Any) -> None:
    """Unknown objects: pixel AP and FPR95, sIoU, PPV, F1 and panoptic quality."""
    from cc_monitor.evaluation.anomaly import evaluate_anomalies
    from cc_monitor.frames.anomaly_sets import open_anomaly_set

    opened = [open_anomaly_set(root, labels or "", split) for root in sets]
    with _evaluating("anomaly", options) as (findings, monitor):
        for data in opened:
            evaluate_anomalies(findings, monitor, data)


@command.command()
@click.argument("dataset", type=PATH)
@click.option("--split", default="val", show_default=True, help="Where the data set has several.")
@click.option("--unknown", multiple=True, help="A class that was held out, to score as unknown.")
@_common
def segmentation(dataset: Path, split: str, unknown: tuple[str, ...], **options: Any) -> None:
    """Known classes: mIoU."""
    from cc_monitor.evaluation.anomaly import evaluate_segmentation
    from cc_monitor.frames.datasets import open_dataset

    data = open_dataset(dataset, split)
    with _evaluating("segmentation", options) as (findings, monitor):
        evaluate_segmentation(findings, monitor, data, unknown)


@command.command()
@click.argument("ordinary", type=PATH)
@click.argument("shifted", metavar="SHIFTED...", type=PATH, nargs=-1, required=True)
@topic_option
@fps_option
@_common
def covariate(
    ordinary: Path, shifted: tuple[Path, ...], topic: str, fps: float, **options: Any
) -> None:
    """Co-variate shift: OpenOOD's metrics, for one ordinary INPUT against others."""
    from cc_monitor.evaluation.covariate import evaluate_covariate
    from cc_monitor.frames.inputs import Input

    recordings = [Input(path, topic, fps) for path in (ordinary, *shifted)]
    for recording in recordings:
        recording.open()
    with _evaluating("covariate", options) as (findings, monitor):
        evaluate_covariate(findings, monitor, recordings)


@command.command()
@click.argument("sets", type=PATH)
@click.option(
    "--root", type=PATH, help="The folder that the paths start from. [default: that of SETS]"
)
@_common
def paper(sets: Path, root: Path | None, **options: Any) -> None:
    """The paper's Tables II to V and Figures 4 and 5. Features are cached, so it resumes."""
    from cc_monitor.evaluation.paper import PaperBenchmark
    from cc_monitor.evaluation.paper_scores import Scorer
    from cc_monitor.evaluation.paper_sets import read_sets
    from cc_monitor.files import cache_folder
    from cc_monitor.outputs.findings import Findings

    settings, listed = engine_settings(options), read_sets(sets)
    findings = Findings("paper", f"The paper's benchmark: {settings.model} on {sets.name}")
    with Scorer(settings, cache_folder() / "paper") as scorer:
        PaperBenchmark(findings, scorer, settings.model, listed, root or sets.parent).run()
    show(findings, options["out"] or Path("out/paper"))
