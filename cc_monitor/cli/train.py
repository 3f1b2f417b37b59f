"""`cc-monitor train`."""

from pathlib import Path
from typing import Any

import click

from cc_monitor.cli.options import PATH, given, options_for, out_option, topic_option
from cc_monitor.settings import validated
from cc_monitor.training.recipe import PRESETS, Recipe


@click.command("train")
@click.argument("datasets", metavar="DATASET...", type=PATH, nargs=-1, required=True)
@out_option("The model folder to write.")
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="balanced",
    help="The starter whose recipe to follow; options override it.",
)
@click.option("--unlabelled", type=PATH, multiple=True, help="An INPUT of ordinary frames to add.")
@click.option("--hold-out", multiple=True, help="A class to leave out, so that it is unknown.")
@topic_option
@options_for(Recipe)
def command(
    datasets: tuple[Path, ...],
    out: Path,
    preset: str,
    unlabelled: tuple[Path, ...],
    hold_out: tuple[str, ...],
    topic: str,
    **options: Any,
) -> None:
    """Train a segmenter on labelled frames. An interrupted run resumes.

    A DATASET has the layout of Cityscapes, CamVid or BDD, or holds images/, labels/ and
    classes.txt. The first one names the classes.
    """
    from cc_monitor.frames.inputs import Input
    from cc_monitor.training.corpus import Corpus

    recipe = validated(Recipe, PRESETS[preset] | given(Recipe, options))
    corpus = Corpus(datasets, [Input(path, topic) for path in unlabelled], hold_out)

    from cc_monitor.training.train import train  # torch loads only once the data are found

    click.echo(f"Wrote {train(corpus, recipe, out).folder}.")
