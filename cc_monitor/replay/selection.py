"""What `mine` writes: the pictures, a table, pre-labels in COCO format and a contact sheet."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.errors import InputError
from cc_monitor.files import new_folder, write_json
from cc_monitor.frames.geometry import resize
from cc_monitor.frames.inputs import Input
from cc_monitor.outputs.overlay import BLACK, WHITE, draw_label, to_jpeg
from cc_monitor.outputs.rows import path_as_text
from cc_monitor.replay.mining import Candidate

COLUMNS = (
    "image",
    "source",
    "frame",
    "stamp_ns",
    "reason",
    "score",
    "covariate_score",
    "object_score",
)
TILE = (180, 320)
SHEET_COLUMNS, SHEET_TILES = 6, 600


def _pictures(
    recordings: Sequence[Input], chosen: Sequence[Candidate]
) -> Iterator[tuple[int, Image]]:
    """Read once more, so that what is labelled has lost nothing; each with its rank."""
    for number in sorted({candidate.recording for candidate in chosen}):
        ranks = {c.frame: rank for rank, c in enumerate(chosen) if c.recording == number}
        for frame in recordings[number].open():
            if frame.index in ranks:
                yield ranks.pop(frame.index), frame.load()
            if not ranks:
                break
        else:
            raise InputError(f"{recordings[number].path} changed while it was mined")


def _annotations(chosen: Sequence[Candidate]) -> Iterator[dict[str, Any]]:
    outlines = ((rank, outline) for rank, c in enumerate(chosen, 1) for outline in c.outlines)
    for number, (rank, outline) in enumerate(outlines, 1):
        x0, y0, x1, y1 = outline.box
        shape = {
            "segmentation": outline.polygons,
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "area": outline.area,
        }
        yield {
            "id": number,
            "image_id": rank,
            "category_id": 1,
            "iscrowd": 0,
            "score": outline.score,
            **shape,
        }


def write_selection(recordings: Sequence[Input], chosen: Sequence[Candidate], out: Path) -> None:
    names = [f"{rank:05d}.png" for rank in range(1, len(chosen) + 1)]
    rows = -(-min(len(chosen), SHEET_TILES) // SHEET_COLUMNS)
    tiles, images = np.zeros((rows * SHEET_COLUMNS, *TILE, 3), np.uint8), {}
    with new_folder(out) as folder:
        (folder / "images").mkdir()
        for rank, rgb in _pictures(recordings, chosen):
            data = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
            (folder / "images" / names[rank]).write_bytes(data.data)
            images[rank] = {
                "id": rank + 1,
                "file_name": names[rank],
                "height": len(rgb),
                "width": rgb.shape[1],
            }
            if rank < SHEET_TILES:
                tiles[rank] = resize(rgb, TILE)
                draw_label(
                    tiles[rank],
                    f"{rank + 1} {chosen[rank].reason} {chosen[rank].score:.2f}",
                    (0, 0),
                    20,
                    (BLACK, WHITE),
                )
        sheet = np.vstack([np.hstack(list(row)) for row in np.split(tiles, rows)])
        (folder / "contact_sheet.jpg").write_bytes(to_jpeg(sheet).data)
        coco = {
            "info": {"description": "Model-labelled by cc_monitor, to be corrected"},
            "licenses": [],
            "categories": [{"id": 1, "name": "unknown_object", "supercategory": ""}],
            "images": [images[rank] for rank in sorted(images)],
            "annotations": list(_annotations(chosen)),
        }
        write_json(folder / "instances.json", coco)
        with (folder / "selection.csv").open("w", -1, "utf-8", "backslashreplace", "") as file:
            table = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
            table.writeheader()
            for name, candidate in zip(names, chosen, strict=True):
                table.writerow(
                    {
                        **vars(candidate),
                        "image": f"images/{name}",
                        "source": path_as_text(candidate.source),
                    }
                )
