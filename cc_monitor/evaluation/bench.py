"""`bench`: whole frames and their stages, timed in turns with baselines in one process."""

import logging
import multiprocessing
import os
import platform
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.errors import BackboneMissing, BackendError
from cc_monitor.evaluation import baselines
from cc_monitor.frames.encodings import decode_file
from cc_monitor.model_folder import load_model, starters
from cc_monitor.monitor import Monitor
from cc_monitor.network.hub import find_backbone
from cc_monitor.outputs.findings import Findings
from cc_monitor.outputs.overlay import draw_overlay, to_jpeg
from cc_monitor.outputs.rows import scored_row
from cc_monitor.progress import track
from cc_monitor.semantic.tracking import Tracker
from cc_monitor.settings import EngineSettings
from cc_monitor.temporal.flags import Smoother

TURN_SECONDS = 0.5
STAGE_FRAMES = 12


@dataclass
class Contender:
    name: str
    step: Callable[[], object]
    times: list[float] = field(default_factory=list)

    def take_turn(self) -> None:
        time.sleep(0.05)  # The last one's threads spin for a while.
        deadline, calls = time.perf_counter() + TURN_SECONDS, 0
        while (start := time.perf_counter()) < deadline or not calls:
            self.step()
            self.times.append(1000 * (time.perf_counter() - start))
            calls += 1


def _whole_frame(monitor: Monitor, frames: Sequence[Image]) -> Callable[[], object]:
    video = cycle(frames)

    def step() -> object:
        result = monitor.process(next(video))
        return result.uncertainty, result.instance_mask, result.flags

    return step


def _stages(monitor: Monitor, frames: Sequence[Image]) -> dict[str, float]:
    """Median milliseconds. `publish` builds and serialises every topic, with no transport."""
    times: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        times[stage].append(1000 * (time.perf_counter() - start))

    stream, tracker, smoother = monitor.stream, Tracker(), Smoother()
    for rgb in frames[:: max(1, len(frames) // STAGE_FRAMES)]:
        packed = to_jpeg(rgb)
        with timed("decode"):
            decode_file(packed)
        with timed("resize"):
            frame = stream.prepare(rgb)
        with timed("network"):
            (output,) = monitor.engine.run([frame.image], [monitor.model.centres])
        with timed("scores"):
            result = stream.judge(frame, output, time.monotonic_ns())
        with timed("instances"):
            stream.objects(frame, output, tracker, 0.1)
        with timed("smoothing"):
            smoother.update(result.evidence, stream.settings, monitor.model.card)
        times["scores"][-1] -= times["instances"][-1] + times["smoothing"][-1]
        with timed("full-size maps"):
            _ = result.uncertainty, result.instance_mask
        with timed("overlay"):
            draw_overlay(rgb, result)
        if find_spec("rosbags"):
            from cc_monitor.outputs import topics

            scored = topics.Scored(
                "camera", topics.header(0, ""), rgb, result, scored_row(0, 0, "", result)
            )
            _ = scored.overlay
            with timed("publish"):
                for topic in topics.TOPICS.values():
                    topics.serialised(topic.build(scored))
    return {stage: float(np.median(values)) for stage, values in times.items()}


def _kernel_says(file: str, key: str) -> str:
    lines = Path("/proc", file).read_text().splitlines()
    return next((line.split(":")[1].strip() for line in lines if line.startswith(key)), "")


def _alone(settings: EngineSettings, frames: Sequence[Image]) -> dict[str, float]:
    with Monitor(**settings.model_dump()) as monitor:
        step = _whole_frame(monitor, frames)
        for _ in frames:
            step()
    return {"peak memory MB": int(_kernel_says("self/status", "VmHWM").split()[0]) / 1000}


def _obtainable(name: str, scratch: Path) -> str:
    """The model, or a stand-in for a starter whose backbone cannot be downloaded."""
    if name in starters():
        model = load_model(name)
        try:
            find_backbone(model.card.architecture.backbone)
        except BackboneMissing:
            return str(baselines.with_random_backbone(model, scratch / name))
    return name


def bench(engines: Sequence[EngineSettings], frames: Sequence[Image], rounds: int) -> Findings:
    with tempfile.TemporaryDirectory() as scratch:
        names = {name: _obtainable(name, Path(scratch)) for name in {e.model for e in engines}}
        engines = [e.model_copy(update={"model": names[e.model]}) for e in engines]
        return _measure(engines, frames, rounds)


def _measure(engines: Sequence[EngineSettings], frames: Sequence[Image], rounds: int) -> Findings:
    with ExitStack() as stack:
        reference = baselines.eager_backbone(engines[0].threads)
        contenders = [Contender(*reference), Contender(*baselines.resnet())]
        monitors, opened = dict[str, Monitor](), dict[str, EngineSettings]()
        for settings in engines:
            try:
                monitor = stack.enter_context(Monitor(**settings.model_dump()))
            except BackendError as error:
                logging.getLogger(__name__).info("Left out: %s", error)
                continue
            name = f"{Path(settings.model).name} on {monitor.engine.choice}"
            if not any(other.model.folder == monitor.model.folder for other in monitors.values()):
                contenders += [
                    Contender(*found) for found in baselines.default_onnxruntime(monitor)
                ]
            monitors[name], opened[name] = monitor, settings
            contenders.append(Contender(name, _whole_frame(monitor, frames)))
        if not monitors:
            raise BackendError("none of these back ends can run here")
        for contender in contenders:
            contender.step()
        for _ in track(range(rounds), "Rounds"):
            for contender in contenders:
                contender.take_turn()
        height, width = frames[0].shape[:2]
        processor = _kernel_says("cpuinfo", "model name") or platform.machine()
        cores = len(os.sched_getaffinity(0))
        findings = Findings(
            "bench", f"{width}x{height} on {cores} cores of {processor}{baselines.gpu_name()}"
        )
        for contender in contenders:
            median, high = np.percentile(contender.times, [50, 99]).tolist()
            row = {
                "what": contender.name,
                "median ms": median,
                "p99 ms": high,
                "frames/s": 1000 / median,
            }
            row |= {
                "against eager": float(np.median(contenders[0].times)) / median,
                "calls": len(contender.times),
            }
            findings.add_row("Whole frames", row)
        for name, monitor in monitors.items():
            findings.add_row("Stages, median ms", {"what": name, **_stages(monitor, frames)})
    for name, settings in opened.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            findings.add_row(
                "Alone in a fresh process",
                {"what": name, **fresh.submit(_alone, settings, frames[:3]).result()},
            )
    return findings
