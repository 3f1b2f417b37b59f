"""Class names, and how one data set's classes map to another's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.errors import InputError
from cc_monitor.files import read_text
from cc_monitor.model_card import Classes

UNKNOWN = 254
VOID = 255

CAMVID = "sky building pole road pavement tree sign fence car pedestrian cyclist".split()
CITYSCAPES = (
    "road sidewalk building wall fence pole traffic_light traffic_sign vegetation terrain sky "
    "person rider car truck bus train motorcycle bicycle"
).split()
CITYSCAPES_IDS = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)

# A class that the other list lacks takes the first name of its family that it has.
FAMILIES = (
    ("road", "street", "lane", "drivable", "asphalt"),
    ("sidewalk", "pavement"),
    ("person", "pedestrian"),
    ("rider", "cyclist", "bicyclist", "bicycle", "motorcycle"),
    ("car", "vehicle", "truck", "lorry", "bus", "train"),
    ("building", "wall"),
    ("vegetation", "tree", "terrain"),
    ("traffic_sign", "sign", "traffic_light"),
)
ROAD = {*FAMILIES[0], *FAMILIES[1]}
THINGS = {*FAMILIES[2], *FAMILIES[3], *FAMILIES[4]}


def plain(name: str) -> str:
    return "_".join(name.lower().split())


def read_class_list(path: Path) -> list[str]:
    lines = read_text(path).strip().splitlines()
    names = [plain(line) for line in lines if not line.lstrip().startswith("#")]
    if "" in names or len(set(names)) < len(names) or not 2 <= len(names) <= 250:
        raise InputError(f"{path} must name 2 to 250 different classes, one a line with no gaps")
    return names


def classes_named(names: Sequence[str]) -> Classes:
    road, things = ([k for k, name in enumerate(names) if name in kind] for kind in (ROAD, THINGS))
    if not road:
        raise InputError(f"one class must be the road, named one of: {', '.join(FAMILIES[0])}")
    return Classes(names=list(names), road=road, things=things)


def class_table(source: Sequence[str], target: Sequence[str], related: bool = True) -> Image:
    """From ids in `source` to ids in `target`, or VOID."""
    table = np.full(256, VOID, np.uint8)
    for number, name in enumerate(source):
        family = next((family for family in FAMILIES if related and name in family), ())
        if match := next((other for other in (name, *family) if other in target), None):
            table[number] = target.index(match)
    return table
