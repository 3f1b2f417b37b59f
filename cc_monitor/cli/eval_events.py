"""`cc-monitor eval events`."""

import math
from pathlib import Path

import click

from cc_monitor.cli.options import PATH, show
from cc_monitor.errors import MonitorError

SHARE, AMOUNT = click.FloatRange(0, 1), click.FloatRange(0)


@click.command("events")
@click.argument("folders", metavar="RUN...", type=PATH, nargs=-1, required=True)
@click.argument("labels", type=PATH)
@click.option(
    "--out", type=PATH, help="Also sweep the settings; writes plots and chosen.yaml here."
)
@click.option("--min-recall", type=SHARE, default=0, help="Fail below this share.")
@click.option("--min-precision", type=SHARE, default=0, help="Fail below this share.")
@click.option(
    "--max-delay", type=AMOUNT, default=math.inf, help="Fail above this mean, in seconds."
)
@click.option(
    "--max-false-alarms", type=AMOUNT, default=math.inf, help="Fail above this many an hour."
)
def command(
    folders: tuple[Path, ...],
    labels: Path,
    out: Path | None,
    min_recall: float,
    min_precision: float,
    max_delay: float,
    max_false_alarms: float,
) -> None:
    """Saved runs against LABELS, a CSV file with start, end and optionally kind and source."""
    from cc_monitor.evaluation.events import load_runs, sweep, tally
    from cc_monitor.evaluation.intervals import read_intervals
    from cc_monitor.files import write_bytes
    from cc_monitor.outputs.findings import Findings
    from cc_monitor.rig import parameter_file

    runs = load_runs(folders, read_intervals(labels))
    findings, tallies = Findings("event_scores", f"Events against {labels.name}"), tally(runs, {})
    for kind, counts in tallies.items():
        findings.add_row("As run", {"flag": kind, **counts.figures()})
    if out:
        chosen = sweep(findings, runs)
        for kind, counts in tally(runs, chosen).items():
            findings.add_row("With chosen.yaml", {"flag": kind, **counts.figures()})
        cameras = {run.record.camera: run.record.settings.model_dump() | chosen for run in runs}
        write_bytes(out / "chosen.yaml", parameter_file(cameras))
    show(findings, out)
    figures = tallies["all"].figures()
    limits = {
        "recall": (min_recall, math.inf),
        "precision": (min_precision, math.inf),
        "mean delay (s)": (0, max_delay),
        "false alarms/h": (0, max_false_alarms),
    }
    missed = [
        name for name, (low, high) in limits.items() if figures[name] < low or figures[name] > high
    ]
    if missed:
        raise MonitorError(
            "past the limit: " + ", ".join(f"{name} is {figures[name]:.3g}" for name in missed)
        )
