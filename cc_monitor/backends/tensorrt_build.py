"""From ONNX to a serialised TensorRT engine, for TensorRT 10.3 and later."""

import logging
from pathlib import Path
from typing import Any

from cc_monitor.errors import BackendError


def build_engine(trt: Any, logger: Any, graph: Path, batch: int) -> bytes:
    """`trt` is the TensorRT module. The network is strongly typed: the graph sets the precision."""
    logging.getLogger(__name__).info("Building the TensorRT engine, once. This may take minutes.")
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(graph)):
        faults = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot read {graph}: {faults}")
    for index in range(network.num_inputs):
        tensor = network.get_input(index)
        tensor.shape = (batch, *tuple(tensor.shape)[1:])
    config = builder.create_builder_config()
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError(f"TensorRT could not build an engine from {graph}")
    return bytes(engine)
