"""`cc-monitor play`."""

from pathlib import Path

import click

from cc_monitor.cli.options import PATH, Positive, fps_option, options_for, topic_option
from cc_monitor.settings import StreamSettings, validated


@click.command("play")
@click.argument("path", metavar="INPUT", type=PATH)
@topic_option
@click.option("--to", help="The topic to publish on. [default: --topic, or camera/image_raw]")
@fps_option
@click.option("--speed", type=Positive(), default=1, help="2 plays twice as fast.")
@click.option("--loop", is_flag=True, help="Play until Ctrl-C.")
@click.option(
    "--compressed", is_flag=True, help="Publish CompressedImage (JPEG), not Image (rgb8)."
)
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=30,
    show_default=True,
    help="Most seconds to wait for a subscriber.",
)
@click.option("--subscribers", type=click.IntRange(0), default=1, help="How many to wait for.")
@options_for(StreamSettings, ["bit_depth"])
def command(
    path: Path,
    topic: str,
    to: str | None,
    fps: float,
    speed: float,
    loop: bool,
    compressed: bool,
    wait: float,
    subscribers: int,
    bit_depth: int | None,
) -> None:
    """Publish a recording as a camera topic."""
    from cc_monitor.frames.inputs import Input
    from cc_monitor.ros.player import Player
    from cc_monitor.ros.session import plain_node

    settings = validated(StreamSettings, {"bit_depth": bit_depth or 16})
    source = Input(path, topic, fps, settings.bit_depth).open()
    with plain_node("cc_monitor_player") as node:
        player = Player(node, to or topic or "camera/image_raw", compressed)
        click.echo(f"Publishing on {player.topic} as soon as someone subscribes.", err=True)
        if not player.await_subscriber(wait, subscribers):
            click.echo("Nobody has subscribed; playing all the same.", err=True)
        player.play(source, speed, loop)
