import signal
import subprocess
import time

import cameras
import cv2
import numpy as np
import pytest
from helpers import COMMAND, image_message, packet_message, rows_of, video_packets
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from ros_rig import NODE, running, values
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool, Trigger

from cc_monitor.frames.encodings import decode_compressed, decode_raw
from cc_monitor.frames.folder import read_picture
from cc_monitor.outputs import topics

COMPRESSED = "sensor_msgs/msg/CompressedImage"
STALE, ERROR = b"\x03", b"\x02"


@pytest.fixture(scope="module")
def shared_peer(ros, shared_monitor, tmp_path_factory):
    with running(
        "/one", tmp_path_factory.mktemp("node"), "config/monitor.yaml", "use_sim_time:=true"
    ) as peer:
        peer.listen_to("camera", *topics.TOPICS)
        yield peer


@pytest.fixture
def peer(shared_peer):
    assert shared_peer.call("cc_monitor/reset", Trigger, Trigger.Request()).success
    shared_peer.heard.clear()
    return shared_peer


def test_silence_is_explained_and_fails_safe(peer):
    other = peer.node.create_publisher(
        type(peer.until(lambda: peer.output("corner_case"))[0]), "camera/image_raw", 1
    )
    assert "std_msgs/msg/Bool, not images" in peer.diagnosis(lambda s: "Bool" in s.message).message
    peer.node.destroy_publisher(other)
    offered = peer.node.create_publisher(Image, "front/image", 1)
    status = peer.diagnosis(
        lambda s: "/one/front/image" in s.message and "no publisher" in s.message
    )
    peer.node.destroy_publisher(offered)
    assert status.level == STALE and "/one/camera/image_raw has no publisher" in peer.log
    assert values(status)["semantic_flag"] == ""
    assert len(peer.output("corner_case")) > 5 and all(m.data for m in peer.output("corner_case"))


def test_every_output_matches_the_python_api(peer, monitor, road):
    rgb = cv2.resize(road.render(30, 38), (1920, 1080))
    expected = monitor.process(rgb)
    with peer.camera() as send:
        peer.score(send, image_message(rgb, 5_000_000_123))
        peer.until(lambda: all(peer.output(name) for name in topics.TOPICS))
    last = {name: peer.output(name)[-1] for name in topics.TOPICS}
    for name, encoding, wanted in (
        ("uncertainty", "32FC1", expected.uncertainty),
        ("instances", "mono16", expected.instance_mask),
        ("semantics", "mono8", expected.semantics),
    ):
        assert last[name].encoding == encoding
        np.testing.assert_array_equal(
            np.frombuffer(last[name].data, wanted.dtype).reshape(1080, 1920), wanted
        )
    overlay = decode_raw(last["overlay"]).astype(int)
    assert np.abs(overlay - decode_compressed(last["overlay/compressed"])).mean() < 4
    assert np.abs(overlay - rgb)[expected.instance_mask > 0].mean() > 15
    assert last["covariate_score"].data == pytest.approx(expected.covariate_score)
    assert values(last["status"].status[1])["area"] == str(expected.instances[0].area)
    headers = {
        (m.header.stamp.sec, m.header.stamp.nanosec, m.header.frame_id)
        for m in last.values()
        if hasattr(m, "header")
    }
    assert headers == {(5, 123, "lens")}


def test_node_and_run_agree(peer, story, story_run):
    with peer.camera() as send:
        live = [
            peer.score(send, image_message(rgb, n * 200_000_000)) for n, rgb in enumerate(story)
        ]
    for ours, saved in zip(live, rows_of(story_run), strict=True):
        assert ours | {"frame": "", "source": ""} == saved | {"frame": "", "source": ""}
    peer.spin(0.3)
    assert [m.data for m in peer.output("semantic_flag")] == [
        row["semantic_flag"] == "1" for row in live
    ]
    assert any(m.data for m in peer.output("covariate_flag"))


def test_every_encoding_gives_the_same_picture(peer, story):
    with peer.camera() as send:
        for forms in (cameras.lossless, cameras.grey):
            assert len({peer.score(send, m)["covariate_score"] for m in forms(story[5])}) == 1
        for stamp, message in enumerate(cameras.lossy(story[5]), 1):
            message.header = topics.header(stamp * 10**9, "lens")
            assert peer.score(send, message)["instances"] == "1"
            overlays = peer.output("overlay")
            peer.until(lambda o=overlays, s=stamp: o[-1].header.stamp.sec == s)
            sky_and_grass = np.abs(decode_raw(overlays[-1]) - story[5].astype(int))[30:, :200]
            assert sky_and_grass.mean() < 4, message.encoding


def test_a_looped_camera_and_a_lone_bad_message(peer, story):
    cut = image_message(story[0], 1)
    cut.data = cut.data[:100]
    one_pass = [image_message(rgb, n * 300_000_000) for n, rgb in enumerate(story[4:8], 1)]
    with peer.camera() as send:
        rows = [peer.score(send, message) for message in [*one_pass, cut, *one_pass]]
    assert [row["semantic_flag"] for row in rows] == [*"0011", "", *"0011"]
    assert "100 bytes" in rows[4]["problem"]


def test_follows_a_change_of_type_and_qos(peer, story):
    with peer.camera(kind=COMPRESSED, reliable=False) as send:
        assert peer.score(send, topics.jpeg(topics.header(1, ""), story[5]))["instances"] == "1"
        for number, data in list(enumerate(video_packets(story[:6])))[3:]:
            send(packet_message(data, number))
            peer.spin(0.3)
        peer.until(lambda: values(peer.output("status")[-1].status[0])["stamp_ns"] == "5")
        assert values(peer.output("status")[-1].status[0])["instances"] == "1"
    with peer.camera(reliable=False) as send:
        assert peer.score(send, story[0])["instances"] == "0"


def test_takes_the_newest_frame_and_counts_drops(peer, story):
    with peer.camera() as send:
        for number in range(1, 61):
            send(image_message(story[number % 3], number * 10**7))
            time.sleep(0.01)
        peer.until(
            lambda: [m for m in peer.output("status") if m.header.stamp.nanosec == 60 * 10**7]
        )
        counts = values(peer.diagnosis(lambda s: True))
    assert len(peer.output("status")) < 45 and int(counts["dropped"]) > 10
    assert int(counts["received"]) == sum(
        int(counts[name]) for name in ("scored", "dropped", "failed")
    )


def test_zero_stamps_still_raise_flags(peer, story):
    with peer.camera() as send:
        for rgb in story[16:21]:
            row = peer.score(send, rgb)
            peer.spin(0.15)
    assert (row["causes"], row["stamp_ns"]) == ("fog", "0")


def test_bad_frames_are_an_error_until_good_ones_come(peer, story):
    depth = topics.image(topics.header(1, ""), np.zeros((8, 8), np.uint16), "16UC1")
    with peer.camera() as send:
        timer = peer.node.create_timer(0.2, lambda: send(depth))
        assert "depth" in peer.diagnosis(lambda s: s.level == ERROR).message
        peer.node.destroy_timer(timer)
        peer.spin(0.5)
        assert values(peer.output("status")[-1].status[0])["valid"] == "0"
        assert peer.output("corner_case")[-1].data and not peer.output("semantic_flag")
        assert peer.score(send, story[0])["valid"] == "1"
        peer.until(lambda: not peer.output("corner_case")[-1].data)


def test_parameters_and_enable(peer, story):
    def change(name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return peer.call("cc_monitor/set_parameters", SetParameters, request).results[0]

    assert "camera.clear_after = -1" in change("camera.clear_after", -1).reason
    assert not change("model", "fast").successful
    assert (
        change("camera.min_area", 100_000).successful and change("camera.clear_after", 1).successful
    )
    with peer.camera() as send:
        assert peer.score(send, story[5])["instances"] == "0"
        assert change("camera.min_area", 0).successful
        peer.call("cc_monitor/enable", SetBool, SetBool.Request(data=False))
        send(image_message(story[5]))
        assert peer.diagnosis(lambda s: "disabled" in s.message).level == STALE
        assert len(peer.output("status")) == 1
        peer.call("cc_monitor/enable", SetBool, SetBool.Request(data=True))
        assert peer.score(send, story[5])["instances"] == "1"


def test_play_feeds_the_node(peer, story_folder):
    with subprocess.Popen(
        [*COMMAND, "play", story_folder, "--fps", "5", "--to", "/one/camera/image_raw"]
    ) as player:
        peer.until(lambda: player.poll() is not None)
    assert player.returncode == 0
    assert {values(m.status[0])["causes"] for m in peer.output("status")} == {
        "",
        "unknown_object",
        "fog",
    }


@pytest.mark.data
def test_a_real_animal_raises_the_semantic_flag(peer, data):
    rgb = read_picture(data / "anomaly/road_anomaly/images/0.jpg")
    with peer.camera() as send:
        rows = [peer.score(send, image_message(rgb, n * 400_000_000)) for n in range(1, 4)]
    assert [row["semantic_flag"] for row in rows] == ["0", "0", "1"]


def test_two_cameras_keep_apart(ros, story, tmp_path):
    parameters = [
        "cameras:=[front,rear]",
        "rear.max_rate:=2",
        "rear.output_scale:=0.5",
        "front.roi:=[0,0,1,1]",
    ]
    with running("/two", tmp_path, *parameters, stop=signal.SIGTERM) as peer:
        peer.listen_to("front", "status")
        peer.listen_to("rear", "status", "overlay")
        with peer.camera("front/image_raw") as front, peer.camera("rear/image_raw") as rear:
            started = time.monotonic()
            for number in range(6):
                rear(image_message(story[number % 3], number * 200_000_000))
                row = peer.score(
                    front, image_message(story[3 + number], number * 200_000_000), "front"
                )
            seconds = time.monotonic() - started
            assert peer.until(lambda: peer.output("overlay", "rear"))[0].width == 320
        assert row["causes"] == "unknown_object"
        assert {values(m.status[0])["causes"] for m in peer.output("status", "rear")} == {""}
        assert len(peer.output("status", "rear")) <= 2 + 2 * seconds
        with peer.camera("front/image_raw") as front:
            assert peer.diagnosis(lambda s: "no publisher" in s.message, "rear").level == STALE
            assert peer.score(front, story[0], "front")["valid"] == "1"


def test_a_camera_that_was_there_first_and_a_stop_in_mid_inference(ros, story, tmp_path):
    with running("/first", tmp_path, "record.topics:=[/tf,/odom]", "camera.max_rate:=50") as peer:
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        camera = peer.node.create_publisher(Image, "camera/image_raw", qos)
        data = topics.serialised(image_message(story[5]))
        peer.node.create_timer(0.03, lambda: camera.publish(data))
        peer.listen_to("camera", "semantic_flag")
        assert peer.until(lambda: any(m.data for m in peer.output("semantic_flag")))
        assert "best_effort" in peer.log and peer.log.count("Stamps do not advance") == 1


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("camera.rotate:=45", "camera.rotate = 45"),
        ("camera.topik:=x", "no such setting"),
        ("model:=nowhere", "no model folder"),
    ],
)
def test_bad_parameters_get_one_line(parameter, message):
    done = subprocess.run(
        [*NODE, "--ros-args", "-p", parameter], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1 and message in done.stderr and len(done.stderr.splitlines()) == 1
