"""`cc-monitor export`."""

import shutil
from pathlib import Path
from typing import Any

import click

from cc_monitor.cli.options import PATH, engine_settings, options_for
from cc_monitor.settings import MAX_CAMERAS, EngineSettings


@click.command("export")
@click.option("--onnx", type=PATH, help="Write the FP32 graph to this file.")
@click.option(
    "--bundle", type=PATH, help="Write a model folder that needs no torch and no network."
)
@click.option(
    "--cameras",
    type=click.IntRange(1, MAX_CAMERAS),
    default=1,
    help="How many will share a GPU engine.",
)
@options_for(EngineSettings)
def command(onnx: Path | None, bundle: Path | None, cameras: int, **options: Any) -> None:
    """Build and check the engine ahead of time, or write ONNX or a bundle."""
    from cc_monitor.backends.bundle import write_bundle
    from cc_monitor.backends.graphs import Graphs
    from cc_monitor.files import replacing
    from cc_monitor.model_folder import load_model
    from cc_monitor.monitor import open_engine

    settings = engine_settings(options)
    model = load_model(settings.model)
    if onnx:
        with replacing(onnx) as draft:
            shutil.copyfile(Graphs.of(model).onnx("fp32"), draft)
        click.echo(f"Wrote {onnx}.")
    if bundle:
        write_bundle(model, bundle)
        click.echo(f"Wrote {bundle}. Copy it to the vehicle and use it as the model.")
    if not (onnx or bundle):
        engine = open_engine([model] * cameras, settings)
        click.echo(
            f"Ready on {engine.choice}. Differences from FP32 in torch: {engine.differences}."
        )
        engine.close()
