import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cc_monitor.model_card import Drive
from cc_monitor.model_folder import load_model
from cc_monitor.semantic.instances import Blob
from cc_monitor.semantic.tracking import Tracker
from cc_monitor.settings import CONDITIONS, FlagSettings
from cc_monitor.temporal.clock import Clock
from cc_monitor.temporal.events import count_events
from cc_monitor.temporal.flags import Evidence, Sighting, Smoother

STARTER = load_model("balanced").card
FITTED = STARTER.model_copy(update={"fitted_on": [Drive(name="drive", frames=100)]})
RATES = [1, 2, 3.5, 5, 10, 30]


def evidence(elapsed, shift=0.0, sightings=(), **conditions):
    return Evidence(elapsed, shift, dict.fromkeys(CONDITIONS, 0.0) | conditions, tuple(sightings))


def smooth(stream, card=FITTED, **options):
    smoother = Smoother()
    return [smoother.update(item, FlagSettings(**options), card) for item in stream]


def tracked(boxes, period, score=0.99, on_road=True):
    tracker = Tracker()
    for box in boxes:
        tracks = tracker.update([Blob(1, box, 100, score, on_road)] if box else [], period)
        yield evidence(
            period, sightings=[Sighting(t.held_score, t.peak, t.age, 100, on_road) for t in tracks]
        )


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize(
    ("cause", "limit"), [("shift", 0.5), ("fog", 0.5), ("frozen", 1), ("object", 1)]
)
def test_rises_holds_and_clears_in_time(rate, cause, limit):
    count = round(5 * rate)
    if cause == "object":
        stream = list(tracked([(50, 50, 70, 70)] * count + [None] * count, 1 / rate))
    else:
        stream = [evidence(1 / rate, **{cause: 2.0})] * count + [evidence(1 / rate)] * count
    raised = [bool(flags.causes) for flags in smooth(stream)]
    first = raised.index(True)
    cleared = raised.index(False, first)
    assert 1 <= first <= max(1, limit * rate)
    assert count < cleared <= count + max(2, 2 * rate - 1)
    assert not any(raised[cleared:])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 100), st.floats(-5, 1e6)), min_size=1, max_size=40))
def test_lone_bad_frames_raise_nothing(frames):
    stream = [
        item for gap, shift in frames for item in (evidence(gap, shift, fog=1), evidence(gap))
    ]
    assert not any(flags.causes for flags in smooth(stream))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 0.4), st.floats(0.85, 3)), max_size=60))
def test_no_flicker_near_the_threshold(frames):
    stream = [evidence(0.3, 2)] * 2 + [evidence(gap, shift) for gap, shift in frames]
    assert count_events(stream, FlagSettings(), FITTED) == 1
    assert all(flags.covariate for flags in smooth(stream)[1:])


def test_what_does_not_count():
    shifted, foggy = [evidence(0.1, 5)] * 9, [evidence(0.1, fog=1)] * 9
    knows_fog = FITTED.covariate.model_copy(update={"ordinary_conditions": ["fog"]})
    assert smooth(shifted)[-1].causes == ("domain_shift",)
    assert smooth(shifted, STARTER)[-1].causes == ()
    assert smooth(foggy, flag_on=["blur"])[-1].causes == ()
    assert smooth(foggy, FITTED.model_copy(update={"covariate": knows_fog}))[-1].causes == ()
    verge = list(tracked([(50, 50, 70, 70)] * 9, 0.1, on_road=False))
    assert not smooth(verge)[-1].semantic
    assert smooth(verge, on_road_only=False)[-1].semantic


def test_objects_that_jump_about_do_not_persist():
    boxes = [
        (10 + 60 * (n % 4), 10 + 25 * (n // 4), 16 + 60 * (n % 4), 16 + 25 * (n // 4))
        for n in range(20)
    ]
    assert not any(flags.semantic for flags in smooth(tracked(boxes, 0.1)))


def test_only_what_once_scored_enough_holds_the_flag():
    strong, fading, faint = (
        Sighting(s, peak, 2, 100, True) for s, peak in ((0.9, 0.9), (0.6, 0.9), (0.6, 0.6))
    )
    for later, held in ((fading, True), (faint, False)):
        stream = [evidence(0.5, sightings=[sighting]) for sighting in [strong] + [later] * 5]
        assert smooth(stream, object_threshold=0.7)[-1].semantic == held


def test_fog_asks_more_of_an_object():
    faint = [Sighting(*[STARTER.thresholds.object + 0.01] * 2, 2, 100, True)]
    assert smooth([evidence(0.1, sightings=faint)])[-1].semantic
    assert not smooth([evidence(0.1, sightings=faint, fog=1)] * 9)[-1].semantic


def test_ids_survive_motion_and_a_missed_frame():
    tracker = Tracker()

    def ids(*lefts):
        return [
            t.id
            for t in tracker.update([Blob(1, (x, 40, x + 20, 60), 9, 1, True) for x in lefts], 0.1)
        ]

    assert [ids(10, 100), ids(95, 16), ids(20), ids(90, 24, 200)] == [
        [1, 2],
        [2, 1],
        [1],
        [2, 1, 3],
    ]


def test_clock():
    clock = Clock()
    assert [clock.advance(n * 10**8) for n in (50, 51, 50, 53)] == pytest.approx([0, 0.1, 0, 0.2])
    assert clock.restarts(0) and not clock.restarts(52 * 10**8)
    assert clock.advance(53 * 10**8) > 0  # a stuck stamp: the steady clock
