"""Keeps dependencies from reporting usage. Runs on import of the package, before any of them."""

import logging
import os
import sys

OPT_OUTS = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def switch_off() -> None:
    os.environ.update(OPT_OUTS)
    # Older openvino-telemetry ignores its variable; OpenVINO falls back to a stub without it.
    if sys.modules.setdefault("openvino_telemetry", None) is not None:  # type: ignore[arg-type]
        logging.getLogger(__name__).warning(
            "OpenVINO was imported before cc_monitor, so its telemetry may be on."
        )
