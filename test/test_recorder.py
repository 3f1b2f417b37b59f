import time

import numpy as np
from helpers import contents, image_message
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_rig import RECORDER, running
from rosbags.highlevel import AnyReader
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from cc_monitor.frames.inputs import Input
from cc_monitor.outputs.clips import ClipWriter, Message
from cc_monitor.settings import RecordSettings


def clips(folder):
    return sorted(folder.glob("event_*"))


def test_overlapping_events_make_one_clip_with_lead_in_and_latched_topics(ros, tmp_path):
    settings = {"directory": tmp_path, "before": 1, "after": 0.5, "jpeg": "true", "topics": "[rig]"}
    with running(
        "/rec", tmp_path, *(f"record.{k}:={v}" for k, v in settings.items()), executable=RECORDER
    ) as peer:
        latched = peer.node.create_publisher(
            String, "rig", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        )
        latched.publish(String(data="sent once"))
        flag = peer.node.create_publisher(Bool, "cc_monitor/camera/semantic_flag", 10)
        with peer.camera() as send:
            started = time.monotonic()
            for number in range(65):
                peer.spin(started + number / 10 - time.monotonic())
                send(image_message(np.full((48, 64, 3), number, np.uint8), number + 1))
                flag.publish(Bool(data=number in (25, 26, 35)))
        (clip,) = peer.until(lambda: clips(tmp_path))
        assert peer.call("cc_monitor_recorder/save", Trigger, Trigger.Request()).success
        peer.until(lambda: len(clips(tmp_path)) == 2)
    stamps = [
        frame.stamp_ns - 1 for frame in Input(clip, "/rec/camera/image_raw/compressed").open()
    ]
    assert stamps == list(range(stamps[0], stamps[-1] + 1))
    assert 12 <= stamps[0] <= 19 and 38 <= stamps[-1] <= 43
    with AnyReader([clip]) as reader:
        (rig,) = reader.topics["/rec/rig"].connections
        assert (
            rig.msgcount == 1
            and rig.ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"
        )


def test_the_disk_limit_is_reported(ros, tmp_path):
    with (
        running(
            "/full",
            tmp_path,
            f"record.directory:={tmp_path}",
            "record.max_disk_mb:=0.001",
            executable=RECORDER,
        ) as peer,
        peer.camera() as send,
    ):
        send(image_message(np.zeros((48, 64, 3), np.uint8)))
        peer.call("cc_monitor_recorder/save", Trigger, Trigger.Request())
        assert peer.diagnosis(lambda s: "disk limit" in s.message, camera="").level == b"\x02"


def write_clips(folder, count, **settings):
    writer = ClipWriter(RecordSettings(directory=str(folder), **settings))
    for _ in range(count):
        writer.write(Message("/a", "std_msgs/msg/String", 1, bytes(400_000)))
        writer.end()
    writer.close()
    return writer


def test_nothing_is_deleted_unless_asked(tmp_path):
    write_clips(tmp_path, 2)
    before = contents(tmp_path)
    assert "disk limit" in write_clips(tmp_path, 1, max_disk_mb=1).problem
    assert contents(tmp_path) == before
    oldest, newer = clips(tmp_path)
    assert not write_clips(tmp_path, 1, max_disk_mb=1, delete_oldest=True).problem
    assert not oldest.exists() and clips(tmp_path)[0] == newer


def test_the_memory_limit_drops_and_counts(tmp_path):
    assert write_clips(tmp_path, 2, max_memory_mb=0.5).lost == 2
