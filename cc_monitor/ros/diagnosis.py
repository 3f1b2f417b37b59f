"""A camera's entry in `/diagnostics`."""

from cc_monitor.backends import cuda
from cc_monitor.backends.engine import Engine
from cc_monitor.outputs.topics import ERROR, OK, STALE, WARN
from cc_monitor.ros.camera import Camera


def verdict(camera: Camera, engine: Engine | None) -> tuple[int, str]:
    health = camera.health
    if engine is None:
        return STALE, "loading the model"
    if not camera.enabled:
        return STALE, "disabled through ~/enable"
    if health.is_stale(camera.patience) or not health.scored:
        if health.is_failing(camera.patience):
            return ERROR, f"no frame can be scored: {health.problem}"
        return STALE, f"no frames: {camera.subscription.why_silent()}"
    if health.flags.causes:
        return WARN, f"corner case: {', '.join(health.flags.causes)}"
    if health.is_failing(camera.patience):
        return WARN, f"some frames are not scored: {health.problem}"
    if engine.choice.device == "cpu" and cuda.device_count():
        return WARN, "a GPU is present but unused; `cc-monitor doctor` says why"
    return OK, "no corner case"


def details(camera: Camera, engine: Engine | None, scoring: bool) -> dict[str, object]:
    flags = camera.health.flags
    return {
        "semantic_flag": int(flags.semantic) if scoring else "",
        "covariate_flag": int(flags.covariate) if scoring else "",
        "causes": "|".join(flags.causes) if scoring else "",
        **camera.health.figures(),
        "topic": camera.subscription.topic,
        "backend": engine.choice.backend if engine else "",
        "device": engine.choice.device if engine else "",
        "precision": engine.choice.precision if engine else "",
        "model": camera.settings.model,
        "fitted": int(camera.stream.model.fitted),
    }
