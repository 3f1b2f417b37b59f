"""Events: the stretches of a stream in which a flag is up."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cc_monitor.model_card import ModelCard
from cc_monitor.settings import FlagSettings
from cc_monitor.temporal.flags import Evidence, Flags, Smoother

KINDS = ("semantic", "covariate")


@dataclass
class Event:
    id: int
    camera: str
    kind: str
    causes: list[str]
    severity: float
    """In [0, 1]: the evidence at the peak."""
    start_ns: int
    end_ns: int
    first_frame: int
    last_frame: int
    peak_frame: int


def strength(evidence: Evidence, causes: Iterable[str]) -> float:
    """The strongest of the causes, in [0, 1]; a shift at its threshold counts as 0.5."""
    shift = max(evidence.shift, 0)
    levels = {
        "unknown_object": max((sighting.score for sighting in evidence.sightings), default=0.0),
        "domain_shift": shift / (1 + shift),
        **evidence.conditions,
    }
    return max(levels[cause] for cause in causes)


@dataclass
class EventLog:
    camera: str = "camera"
    events: list[Event] = field(default_factory=list)
    open: dict[str, int] = field(default_factory=dict)
    """The id of the event under way, by kind."""

    def update(self, frame: int, stamp_ns: int, flags: Flags, evidence: Evidence) -> list[Event]:
        """Returns the events of which this frame is the peak so far."""
        peaked = []
        for kind in KINDS:
            causes = [c for c in flags.causes if (c == "unknown_object") == (kind == "semantic")]
            if not causes:
                self.open.pop(kind, None)
                continue
            if kind not in self.open:
                self.open[kind] = number = len(self.events)
                self.events.append(
                    Event(
                        number, self.camera, kind, [], -1, stamp_ns, stamp_ns, frame, frame, frame
                    )
                )
            event = self.events[self.open[kind]]
            event.end_ns, event.last_frame = stamp_ns, frame
            event.causes += [cause for cause in causes if cause not in event.causes]
            if (severity := round(strength(evidence, causes), 4)) > event.severity:
                event.severity, event.peak_frame = severity, frame
                peaked.append(event)
        return peaked


def replay_events(
    frames: Iterable[tuple[int, Evidence]], settings: FlagSettings, card: ModelCard
) -> list[Event]:
    """Smooth stamped evidence anew. The events' frame numbers count these frames."""
    smoother, log = Smoother(), EventLog()
    for frame, (stamp_ns, evidence) in enumerate(frames):
        log.update(frame, stamp_ns, smoother.update(evidence, settings, card), evidence)
    return log.events


def count_events(drive: Iterable[Evidence], settings: FlagSettings, card: ModelCard) -> int:
    return len(replay_events(((0, evidence) for evidence in drive), settings, card))
