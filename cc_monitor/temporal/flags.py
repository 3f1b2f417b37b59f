"""Smoothing in seconds, with hysteresis: from each frame's evidence to the two flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cc_monitor.model_card import ModelCard
from cc_monitor.settings import CAUSES, CONDITIONS, FlagSettings

HOLD = 0.8
"""A raised cause stays up while its level is above this share of its threshold."""
ROUNDING = 1e-6


class Sighting(NamedTuple):
    """An unknown object, as far as the flags are concerned."""

    score: float
    """Held over two frames; 0 when first seen."""
    peak: float
    """The highest score of its track."""
    age: float
    area: int
    on_road: bool


@dataclass(frozen=True)
class Evidence:
    """All that the smoother reads of one frame."""

    elapsed: float
    shift: float
    """The co-variate score on a scale where 0 is typical and 1 is the fitted threshold."""
    conditions: Mapping[str, float]
    sightings: tuple[Sighting, ...]
    first: bool = False
    """The stream starts, or starts again, with this frame."""


@dataclass(frozen=True)
class Flags:
    causes: tuple[str, ...] = ()

    @property
    def semantic(self) -> bool:
        return "unknown_object" in self.causes

    @property
    def covariate(self) -> bool:
        return len(self.causes) > self.semantic


@dataclass
class Latch:
    """Rises on evidence that lasts, over two frames at least, and clears on absence that lasts."""

    raised: bool = False
    lasted: float = 0.0
    wanted_change: bool = False

    def update(self, present: bool, elapsed: float, rise: float, clear: float) -> bool:
        wants_change = present != self.raised
        repeated = wants_change and self.wanted_change
        if repeated:
            self.lasted += elapsed
        elif not wants_change:
            # Patchy evidence can still add up to a rise; any evidence renews a raised flag.
            self.lasted = 0.0 if self.raised else max(self.lasted - elapsed, 0.0)
        self.wanted_change = wants_change
        if repeated and self.lasted + ROUNDING >= (clear if self.raised else rise):
            self.raised, self.lasted, self.wanted_change = present, 0.0, False
        return self.raised


@dataclass
class Smoother:
    latches: dict[str, Latch] = field(default_factory=dict)

    def update(self, evidence: Evidence, settings: FlagSettings, card: ModelCard) -> Flags:
        if evidence.first or not self.latches:
            self.latches = {name: Latch() for name in CAUSES}
        # Each as a share of its threshold.
        levels = {"domain_shift": evidence.shift / settings.shift_threshold * bool(card.fitted_on)}
        for name in CONDITIONS:
            ordinary = name in card.covariate.ordinary_conditions
            levels[name] = evidence.conditions[name] / settings.condition_threshold * (not ordinary)
        for name, level in levels.items():
            latch = self.latches[name]
            # Codecs repeat a still frame now and then.
            rise = settings.covariate_rise * (2 if name == "frozen" else 1)
            present = level > (HOLD if latch.raised else 1)
            latch.update(present, evidence.elapsed, rise, settings.clear_after)
        degraded = any(level > 1 for name, level in levels.items() if name != "frozen")
        self._update_objects(evidence, settings, card, degraded)
        raised = (name for name, latch in self.latches.items() if latch.raised)
        return Flags(tuple(name for name in raised if name in settings.flag_on))

    def _update_objects(
        self, evidence: Evidence, settings: FlagSettings, card: ModelCard, degraded: bool
    ) -> None:
        needed = settings.object_threshold or card.thresholds.object
        if degraded:  # Everything looks a little strange in fog, so ask for more.
            needed = (needed + 1) / 2
        latch = self.latches["unknown_object"]
        relevant = [
            sighting
            for sighting in evidence.sightings
            if (sighting.on_road or not settings.on_road_only)
            and sighting.area >= settings.min_area
        ]
        lasting = (s for s in relevant if s.age + ROUNDING >= settings.semantic_rise)
        if any(sighting.score >= needed for sighting in lasting):
            self.latches["unknown_object"] = Latch(raised=True)
        elif latch.raised:
            present = any(s.peak >= needed and s.score >= HOLD * needed for s in relevant)
            latch.update(present, evidence.elapsed, 0, settings.clear_after)
