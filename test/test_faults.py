"""Kills, full disks and input past the limits, on the real command."""

import os
import resource
import shutil
import struct
import subprocess
import time
import zlib

import pytest
from helpers import (
    COMMAND,
    command,
    contents,
    image_message,
    invoke,
    packet_message,
    rows_of,
    write_bag,
    write_folder,
)

from cc_monitor.model_folder import load_model, starters


def limited(kind, amount):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


def refused(done, cause):
    return done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


FULL_DISK = limited(resource.RLIMIT_FSIZE, 200_000)


def test_a_full_disk_leaves_the_earlier_run(story_run, story_folder, tmp_path):
    out = shutil.copytree(story_run, tmp_path / "out")
    arguments = ["run", story_folder, "--end", 0.3, "--out", out]
    assert refused(command(*arguments, **FULL_DISK), "too large")
    assert contents(story_run).items() <= contents(out).items()
    invoke(*arguments)
    assert len(rows_of(out)) == 3 and not (out / "unfinished").exists()


def test_a_full_disk_leaves_the_earlier_model_and_graph(road, shared_monitor, tmp_path):
    model = shutil.copytree(starters()["balanced"], tmp_path / "model")
    drive = write_folder(tmp_path / "drive", [road.render(29.0 * n) for n in range(20)])
    (model / "graph.onnx").write_text("earlier")
    before = contents(model)
    for arguments in (["fit", drive, "--out", model], ["export", "--onnx", model / "graph.onnx"]):
        assert refused(command(*arguments, **FULL_DISK), "too large")
    assert contents(model) == before and not load_model(model).fitted


def test_after_a_killed_export_two_processes_start_together(tmp_path):
    export = [*COMMAND, "export", "--model", "u3hs", "--backend", "onnxruntime"]
    options = {"env": os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, "text": True}
    with subprocess.Popen(export, **options) as killed:
        while killed.poll() is None and not any(tmp_path.glob("**/check.safetensors")):
            time.sleep(0.05)
        killed.kill()
    assert not any(tmp_path.glob("**/fp32.onnx"))
    both = [subprocess.Popen(export, stderr=subprocess.PIPE, **options) for _ in range(2)]
    assert sum("Exporting" in process.communicate()[1] for process in both) == 1
    assert [process.returncode for process in both] == [0, 0]


def huge_png(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4, "big")
        )

    packer, row = zlib.compressobj(), bytes(1 + side // 8)
    pixels = b"".join(packer.compress(row) for _ in range(side)) + packer.flush()
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


@pytest.mark.parametrize("kind", ["file", "compressed", "raw"])
def test_frames_past_the_limit_are_refused_in_little_memory(kind, story, shared_monitor, tmp_path):
    (path := tmp_path / "huge.png").write_bytes(huge_png(32_000))  # 3 GB as RGB
    if kind != "file":
        message = packet_message(path.read_bytes(), 1, "png")
        if kind == "raw":
            message = image_message(story[0])
            message.height = message.width = 32_000
        path = write_bag(tmp_path / "bag", [("/cam", 1, message)])
    cap = limited(resource.RLIMIT_DATA, 2 << 30)
    done = command("run", path, "--threads", 2, "--out", tmp_path / "out", timeout=60, **cap)
    assert refused(done, "8192x8192"), done.stderr


def test_too_many_cameras_are_refused(tmp_path):
    names = ", ".join(f"c{number}" for number in range(17))
    (tmp_path / "rig.yaml").write_text(f"/**: {{ros__parameters: {{cameras: [{names}]}}}}")
    done = command("run", tmp_path, "--config", tmp_path / "rig.yaml", "--out", tmp_path / "out")
    assert refused(done, "at most 16")
