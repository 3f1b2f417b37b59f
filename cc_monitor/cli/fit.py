"""`cc-monitor fit`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cc_monitor.cli.options import (
    PATH,
    camera_options,
    chosen_cameras,
    given,
    options_for,
    out_option,
)
from cc_monitor.settings import validated
from cc_monitor.training.recipe import LABEL_FREE, PRESETS, FitOptions, Recipe

if TYPE_CHECKING:
    from cc_monitor.frames.inputs import Input
    from cc_monitor.model_folder import Model
    from cc_monitor.training.fit import Fit


def report(fit: "Fit", per_hour: float) -> None:
    card = fit.model.card
    covariate, drives = card.covariate, card.fitted_on
    click.echo(
        f"Fitted {fit.model.folder} on {sum(drive.frames for drive in drives)} frames of "
        f"{len(drives)} drive(s).\n"
        f"Co-variate score ({covariate.detector}): typical {covariate.typical:.4g}, threshold "
        f"{covariate.threshold:.4g}. Object threshold: {card.thresholds.object:.2f}."
    )
    if "watched" in fit.model.reference:
        share = 1 - fit.model.reference["watched"].mean()
        click.echo(f"The car's own body covers {share:.0%} of the view, and is masked.")
    if covariate.ordinary_conditions:
        click.echo(
            f"Ordinary from now on, raising no flag: {', '.join(covariate.ordinary_conditions)}."
        )
    if fit.calibration.unlike:
        names = ", ".join(drives[number].name for number in fit.calibration.unlike)
        click.echo(f"Unlike the other drives, so new roads may raise domain_shift: {names}.")
    if fit.semantic_events:
        click.echo(f"Held-out frames still raise {fit.semantic_events} semantic event(s).")
    if fit.hours * per_hour < 3:  # No event in T hours bounds the rate at 3 / T.
        click.echo(
            f"These data are too few to promise {per_hour:g} false event(s) an hour: they cover "
            f"{60 * fit.hours:.1f} minutes, and that takes {3 / per_hour:.3g} hours. The "
            "co-variate threshold is extrapolated."
        )
    if fit.odd_frames:
        click.echo("Frames that look unlike the rest (1 is the threshold):")
        click.echo("\n".join(f"  {shift:5.2f}  {place}" for shift, place in fit.odd_frames))


def _from_scratch(preset: str, drives: list["Input"], folder: Path) -> "Model":
    from cc_monitor.training.corpus import Corpus
    from cc_monitor.training.train import train

    if preset not in PRESETS:
        raise click.UsageError(f"with --from-scratch, --model names a recipe: {', '.join(PRESETS)}")
    return train(Corpus([], drives), Recipe(**PRESETS[preset] | LABEL_FREE), folder)


@click.command("fit")
@click.argument("paths", metavar="INPUT...", type=PATH, nargs=-1, required=True)
@out_option("The model folder to write.")
@click.option(
    "--from-scratch",
    is_flag=True,
    help="Train on these drives alone, with nothing of the starters.",
)
@options_for(FitOptions)
@camera_options
def command(paths: tuple[Path, ...], out: Path, from_scratch: bool, **options: Any) -> None:
    """Learn what is normal from ordinary drives, one INPUT a drive.

    If --model is fitted already, the drives are added to its own.
    """
    from cc_monitor.model_folder import check_destination, load_model
    from cc_monitor.training.fit import FitJob, fit

    fit_options, jobs = validated(FitOptions, given(FitOptions, options)), []
    with tempfile.TemporaryDirectory() as scratch:
        for camera in chosen_cameras(options, out):
            check_destination(camera.out)
            drives, name = [camera.recording(path) for path in paths], camera.engine.model
            draft = Path(scratch, camera.name)
            model = _from_scratch(name, drives, draft) if from_scratch else load_model(name)
            jobs.append(FitJob(model, drives, camera.out, camera.engine, camera.settings))
        for fitted in fit(jobs, fit_options):
            report(fitted, fit_options.false_events_per_hour)
