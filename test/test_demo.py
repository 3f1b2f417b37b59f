import av
from helpers import command, events_of


def test_the_demo_finds_the_obstacle_and_the_fog(tmp_path, shared_monitor):
    done = command("demo", "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "semantic_flag=1 covariate_flag=0" in done.stdout and "covariate_flag=1" in done.stdout
    crate, fog = events_of(tmp_path)
    assert crate["kind"] == "semantic" and 40 < crate["first_frame"] < crate["last_frame"] < 120
    assert {"domain_shift", "fog"} <= {*fog["causes"]} and 130 < fog["first_frame"] < fog[
        "last_frame"
    ] < 200
    with av.open(tmp_path / "overlay.mp4") as video:
        assert video.streams.video[0].frames == 220
