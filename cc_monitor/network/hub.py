"""Finding a backbone's files: in a folder, in the hub's cache, or by download."""

import json
import logging
import os
from pathlib import Path

from cc_monitor.errors import BackboneMissing, ModelError, first_line
from cc_monitor.files import sha256

WEIGHTS = "model.safetensors"
FILES = ("config.json", WEIGHTS)
OVERRIDE = "CC_MONITOR_BACKBONE"


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file) for file in FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[-1])).parent
    logging.getLogger(__name__).info("Downloading the backbone %s, once.", name)
    return Path([hf_hub_download(name, file) for file in FILES][-1]).parent


def find_backbone(name: str, checksum: str = "") -> Path:
    folder = Path(os.environ.get(OVERRIDE) or name).expanduser()
    if not (folder.is_dir() or folder.is_absolute() or os.environ.get(OVERRIDE)):
        try:
            folder = _download(name)
        except Exception as error:  # The hub client passes on its HTTP library's errors.
            raise BackboneMissing(
                f"the backbone {name} is not on this machine and cannot be downloaded "
                f"({first_line(error)}). For a vehicle with no network, run `cc-monitor export "
                f"--bundle DIR` on a desktop and use DIR as the model, or set {OVERRIDE} to a "
                "folder with the backbone."
            ) from None
    if not all((folder / file).is_file() for file in FILES):
        raise ModelError(f"the backbone folder {folder} needs {' and '.join(FILES)}")
    if checksum and sha256(folder / WEIGHTS) != checksum:
        raise ModelError(f"{folder / WEIGHTS} is not the {name} that the model was trained on")
    return folder


def patch_size(folder: Path) -> int:
    """Pixels along one side of a token. ResNet's tokens are taken at stride 16."""
    return int(json.loads((folder / "config.json").read_bytes()).get("patch_size", 16))
