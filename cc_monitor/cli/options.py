"""Options that several verbs share, and options made from the settings' declaration."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import click

from cc_monitor.errors import InputError
from cc_monitor.settings import CameraSettings, EngineSettings, Settings, StreamSettings, validated

if TYPE_CHECKING:
    from cc_monitor.frames.inputs import Input
    from cc_monitor.outputs.findings import Findings

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)


class Positive(click.FloatRange):
    name = "number"

    def __init__(self) -> None:
        super().__init__(0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


def _option_type(annotation: Any, default: Any) -> dict[str, Any]:
    if type(None) in get_args(annotation):
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is Literal:
        return {"type": click.Choice(get_args(annotation))}
    if isinstance(default, list) and isinstance(default[0], str):
        return {**_option_type(get_args(annotation)[0], None), "multiple": True}
    if isinstance(default, list | tuple):
        return {"type": type(default[0]), "nargs": len(default)}
    return {"type": annotation}


def options_for(kind: type[Settings], names: Iterable[str] = ()) -> Callable[[F], F]:
    """An option for each field. One that is not given is None, and `given` leaves it out."""

    def decorate(function: F) -> F:
        for name in reversed(list(names or kind.model_fields)):
            field, flag = kind.model_fields[name], f"--{name.replace('_', '-')}"
            shown = "" if field.default in ("", None) else f" [default: {field.default}]"
            text = f"{field.description}{shown}".replace("`", "")
            if field.annotation is bool:
                option = click.option(f"{flag}/--no-{flag[2:]}", default=None, help=text)
            else:
                option = click.option(
                    flag, help=text, **_option_type(field.annotation, field.default)
                )
            function = option(function)
        return function

    return decorate


def given(kind: type[Settings], options: dict[str, Any]) -> dict[str, Any]:
    return {
        k: v for k, v in options.items() if k in kind.model_fields and v is not None and v != ()
    }


def engine_settings(options: dict[str, Any]) -> EngineSettings:
    return validated(EngineSettings, given(EngineSettings, options))


def out_option(text: str) -> Callable[[F], F]:
    return click.option("--out", type=PATH, required=True, help=text)


def show(findings: "Findings", out: Path | None) -> None:
    click.echo(findings)
    if out:
        findings.write(out)
        click.echo(f"\nWrote {out / findings.name}.json and .html.")


fps_option = click.option(
    "--fps", type=Positive(), default=10, show_default=True, help="Frame rate of a folder."
)
topic_option = click.option(
    "--topic", default="", help="The camera's topic, in a bag that has several."
)


def fleet_options(function: F) -> F:
    address = click.option(
        "--address", default="", help="Of a Ray cluster; by default a private instance starts."
    )
    engine = click.option(
        "--engine",
        type=click.Choice(["local", "ray"]),
        default="local",
        help="Where recordings are scored.",
    )
    stride = click.option(
        "--stride", type=click.IntRange(1), default=1, help="Score every Nth frame."
    )
    return stride(engine(address(function)))


def raise_failures(paths: Sequence[Path], outcomes: Sequence[object]) -> None:
    failed = [(p, e) for p, e in zip(paths, outcomes, strict=True) if isinstance(e, InputError)]
    if len(paths) == 1 and failed:
        raise failed[0][1]
    if failed:
        lines = "".join(f"\n  {path}: {error}" for path, error in failed)
        raise InputError(
            f"{len(failed)} of {len(paths)} recordings failed; the others are done:{lines}"
        )


def camera_options(function: F) -> F:
    for option in (
        options_for(StreamSettings),
        options_for(EngineSettings),
        click.option("--config", type=PATH, help="The node's parameter file; options override it."),
        fps_option,
        click.option(
            "--topic", multiple=True, help="The camera's topic in a bag; repeat it for several."
        ),
    ):
        function = option(function)
    return function


@dataclass(frozen=True)
class CameraChoice:
    name: str
    engine: EngineSettings
    settings: StreamSettings
    topic: str
    fps: float
    out: Path

    def recording(self, path: Path) -> "Input":
        from cc_monitor.frames.inputs import Input

        return Input(path, self.topic, self.fps, self.settings.bit_depth)


def chosen_cameras(options: dict[str, Any], out: Path) -> list[CameraChoice]:
    """From `camera_options`. Of several cameras, each has a subfolder of `out`."""
    from cc_monitor.rig import Rig, read_parameters

    rig = Rig.from_parameters(read_parameters(options["config"]) if options["config"] else {})
    several = len(rig.cameras) > 1
    cameras: list[tuple[str, str, CameraSettings]] = [
        (name, rig.topic(name) if several else camera.topic, camera)
        for name, camera in rig.cameras.items()
    ]
    if topics := list(dict.fromkeys(options["topic"])):
        if several:
            cameras = [
                c for c in cameras if c[1].lstrip("/") in {topic.lstrip("/") for topic in topics}
            ]
            if len(cameras) < len(topics):
                raise click.UsageError("each --topic must be that of a camera in --config")
        else:
            name, _, camera = cameras[0]
            cameras = [
                (t.strip("/").replace("/", "_") if topics[1:] else name, t, camera) for t in topics
            ]
    of_node = rig.node.model_dump(exclude={"cameras"})
    return [
        CameraChoice(
            name,
            engine_settings(of_node | {"model": camera.model} | given(EngineSettings, options)),
            validated(StreamSettings, camera.stream() | given(StreamSettings, options)),
            topic,
            options["fps"],
            out / name if cameras[1:] else out,
        )
        for name, topic, camera in cameras
    ]
