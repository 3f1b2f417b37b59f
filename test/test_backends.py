import ast
import inspect
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import command, invoke, rows_of

from cc_monitor import Monitor, MonitorError
from cc_monitor.backends import cuda
from cc_monitor.backends.base import Target
from cc_monitor.backends.engine import Engine, disagreement
from cc_monitor.backends.graphs import Graphs
from cc_monitor.backends.onnxruntime_backend import OnnxRuntime
from cc_monitor.model_folder import load_model, starters
from cc_monitor.network.hub import find_backbone
from cc_monitor.settings import EngineSettings

MODELS = [
    pytest.param(name, marks=[pytest.mark.matrix] * (name != "balanced")) for name in starters()
]
BUILD = """
import sys, pathlib, tensorrt_rtx_libs, tensorrt_rtx_bindings as trt
from cc_monitor.backends.tensorrt_build import build_engine
logger = trt.Logger(trt.Logger.ERROR)
engine = build_engine(trt, logger, pathlib.Path(sys.argv[1]), int(sys.argv[2]))
print(len(engine))
"""


def assert_agrees(model, backend, road, **settings):
    frame = road.render(130, 140)
    with (
        Monitor(model, "torch", precision="fp32") as reference,
        Monitor(model, backend, **settings) as other,
    ):
        expected, result = reference.process(frame), other.process(frame)
        assert other.backend == backend
    assert np.abs(result.uncertainty - expected.uncertainty).mean() < 0.02
    assert (result.semantics == expected.semantics).mean() > 0.95
    assert result.covariate_score == pytest.approx(expected.covariate_score, rel=0.1)
    return other


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("backend", "precision"), [("openvino", "auto"), ("openvino", "fp32"), ("onnxruntime", "auto")]
)
def test_cpu_back_ends_agree_with_torch(model, backend, precision, road):
    assert_agrees(model, backend, road, precision=precision)


@pytest.mark.gpu
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("backend", ["tensorrt", "onnxruntime", "torch"])
def test_gpu_back_ends_agree_with_torch(model, backend, road):
    assert assert_agrees(model, backend, road).engine.choice[1:] == ("cuda", "fp16")


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["tensorrt", "onnxruntime", "torch"])
def test_gpu_batches(backend):
    graphs = Graphs.of(load_model("balanced"))
    engine, check = Engine(graphs, EngineSettings(backend=backend), cameras=3), graphs.check
    outputs = engine.run(
        [255 - check["image"], check["image"]], [check["centres"]] * 2, tokens=True
    )
    assert (
        max(disagreement(outputs[1], check).values())
        < 0.04
        < disagreement(outputs[0], check)["features"]
    )


def test_the_fp16_graph_is_right_in_a_batch_with_changing_centres(monitor):
    graphs = monitor.engine.graphs
    backend, check = OnnxRuntime(Target(graphs, "cpu", "fp16", 0, 2)), graphs.check
    for row in (0, 1):
        centres = [monitor.model.centres] * 2
        centres[row] = check["centres"]
        errors = [
            disagreement(output, check)
            for output in backend.run([check["image"]] * 2, centres, False)
        ]
        assert max(errors[row].values()) < 0.005
        assert errors[1 - row]["uncertainty"] > 3 * errors[row]["uncertainty"]


@pytest.mark.skipif(
    not find_spec("tensorrt_rtx_bindings"), reason="TensorRT for RTX is not installed"
)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("precision", "batch"), [("fp16", 1), pytest.param("fp32", 3, marks=pytest.mark.matrix)]
)
def test_tensorrt_builds_the_real_graph(model, precision, batch):
    graph = Graphs.of(load_model(model)).onnx(precision)
    built = subprocess.run(
        [sys.executable, "-c", BUILD, graph, str(batch)], capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr
    assert int(built.stdout.split()[-1]) > graph.stat().st_size / 2


DESKTOP = ["torch", "transformers", "huggingface_hub", "onnx", "onnxscript"]


def without(modules, *arguments):
    """The command's status where those modules cannot be imported."""
    script = f"""
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {modules} else find(name, *rest)
from cc_monitor.cli.main import main
main()
"""
    return subprocess.run([sys.executable, "-c", script, *map(str, arguments)]).returncode


def test_cuda_calls_suit_the_real_bindings():
    cudart = pytest.importorskip("cuda.bindings.runtime")
    from cc_monitor.backends import cuda_buffers

    calls = 0
    for node in ast.walk(ast.parse(inspect.getsource(cuda_buffers))):
        if isinstance(node, ast.Attribute) and ast.unparse(node).startswith("cudart."):
            eval(ast.unparse(node), {"cudart": cudart})
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("cudart."):
            inspect.signature(getattr(cudart, node.func.attr)).bind(*node.args)
            calls += 1
    assert calls > 8


@pytest.mark.skipif(cuda.device_count() > 0, reason="there is a CUDA device")
def test_a_named_back_end_that_cannot_run_is_an_error():
    with pytest.raises(MonitorError, match="tensorrt needs a CUDA device"):
        Monitor(backend="tensorrt")


def test_a_back_end_that_disagrees_is_refused(monitor):
    graphs = Graphs.of(monitor.model)
    graphs.check["uncertainty"] = 1 - graphs.check["uncertainty"]
    with pytest.raises(MonitorError, match="differ from the reference"):
        Engine(graphs, EngineSettings(backend="onnxruntime"))


def test_onnxruntime_never_moves_to_the_cpu_unasked(monitor):
    if cuda.device_count():
        pytest.skip("there is a CUDA device")
    with pytest.raises(MonitorError, match="CUDA"):
        OnnxRuntime(Target(monitor.engine.graphs, "cuda", "fp32", 0, 1))


@pytest.mark.matrix
def test_bench_needs_no_backbone_no_ros_and_no_other_runtime(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    absent = ["rclpy", "rosbags", "av", "openvino", "onnxruntime", "plotly", "natsort"]
    options = ["--model", "fast", "--backend", "torch", "--rounds", 1, "--out", tmp_path]
    assert without(absent, "bench", *options) == 0
    assert "fast with a random backbone on torch" in (tmp_path / "bench.json").read_text()


def test_a_bundle_runs_offline_with_no_torch(monitor, story_folder, tmp_path, monkeypatch):
    invoke("export", "--bundle", tmp_path / "bundle")
    for name in ("XDG_CACHE_HOME", "HF_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    frame, out = story_folder / "5.png", tmp_path / "run"
    refused = command("run", frame, "--out", out)
    assert (
        refused.returncode
        and "export --bundle" in refused.stderr
        and "Traceback" not in refused.stderr
    )
    assert without(DESKTOP, "run", frame, "--out", out, "--model", tmp_path / "bundle") == 0
    assert rows_of(out)[0]["instances"] == "1"


def test_a_local_backbone_must_match_its_checksum(monitor, tmp_path, monkeypatch):
    architecture = monitor.model.card.architecture
    local = Path(shutil.copytree(find_backbone(architecture.backbone), tmp_path / "backbone"))
    monkeypatch.setenv("CC_MONITOR_BACKBONE", str(local))
    assert find_backbone(architecture.backbone, architecture.backbone_sha256) == local
    (local / "model.safetensors").write_bytes(b"another")
    with pytest.raises(MonitorError, match="is not the facebook"):
        find_backbone(architecture.backbone, architecture.backbone_sha256)
