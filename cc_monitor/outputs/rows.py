"""A frame as a row of `frames.csv`, which the node's `status` topic repeats."""

from cc_monitor.result import Result
from cc_monitor.settings import CONDITIONS
from cc_monitor.temporal.flags import Evidence, Sighting

COLUMNS = (
    *("frame", "stamp_ns", "source", "valid", "covariate_score", "covariate_outlier"),
    *("mean_uncertainty", "instances", "semantic_flag", "covariate_flag", "causes"),
    *CONDITIONS,
    *("shift", "elapsed", "objects", "map_x", "map_y", "problem"),
)
Row = dict[str, str]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell


def path_as_text(path: str) -> str:
    """The same, in a form that still names the file."""
    return f"./{path}" if path.startswith(FORMULA_STARTS) else path


def _identity(frame: int, stamp_ns: int, source: str) -> Row:
    return {"frame": str(frame), "stamp_ns": str(stamp_ns), "source": path_as_text(source)}


def unscored_row(frame: int, stamp_ns: int, source: str, problem: str) -> Row:
    """The flags are empty too: 0 would say that nothing is wrong."""
    known = {**_identity(frame, stamp_ns, source), "valid": "0", "problem": as_text(problem)}
    return dict.fromkeys(COLUMNS, "") | known


def scored_row(frame: int, stamp_ns: int, source: str, result: Result) -> Row:
    evidence = result.evidence
    objects = (
        f"{s.score:.5f}:{s.peak:.5f}:{s.age:.6f}:{s.area}:{s.on_road:d}" for s in evidence.sightings
    )
    return {
        **_identity(frame, stamp_ns, source),
        "valid": "1",
        "covariate_score": f"{result.covariate_score:.7g}",
        "covariate_outlier": f"{result.covariate_outlier:d}",
        "mean_uncertainty": f"{result.mean_uncertainty:.6f}",
        "instances": str(len(result.found)),
        "semantic_flag": f"{result.flags.semantic:d}",
        "covariate_flag": f"{result.flags.covariate:d}",
        "causes": "|".join(result.flags.causes),
        **{name: f"{evidence.conditions[name]:.5f}" for name in CONDITIONS},
        "shift": f"{evidence.shift:.5f}",
        "elapsed": "" if evidence.first else f"{evidence.elapsed:.9f}",
        "objects": "|".join(objects),
        "map_x": f"{result.place[0]:.2f}",
        "map_y": f"{result.place[1]:.2f}",
        "problem": "",
    }


def evidence_of(row: Row) -> Evidence:
    """What the smoother read, from a scored row."""
    fields = (entry.split(":") for entry in row["objects"].split("|") if entry)
    return Evidence(
        elapsed=float(row["elapsed"] or 0),
        shift=float(row["shift"]),
        conditions={name: float(row[name]) for name in CONDITIONS},
        sightings=tuple(
            Sighting(float(score), float(peak), float(age), int(area), on_road == "1")
            for score, peak, age, area, on_road in fields
        ),
        first=not row["elapsed"],
    )
