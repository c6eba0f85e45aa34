"""The planes and merging rules that the presets share."""

from dataclasses import replace

from ...model import Merging
from ...model.channels import Box, boxes
from ..config.plan import Descent, Fitting

_FINE_EDGES = ["fine across", "fine down", "fine falling", "fine rising"]
_EDGES = ["across", "down", "falling", "rising"]
_GREY_SIZES = [(4, 2), (2, 4), (4, 4), (8, 2), (2, 8), (8, 4), (4, 8), (8, 8)]

SCREEN_PLANES = (
    *boxes(["grey"], [(2, 2, x, y) for y in (0, 1) for x in (0, 1)]),
    *boxes(["grey"], _GREY_SIZES),
    *boxes(_FINE_EDGES, [(4, 4), (8, 8)]),
    *boxes(["zero"], [(2, 2)]),
)
JUDGE_PLANES = (
    *SCREEN_PLANES,
    *boxes(["grey"], [(4, 2, 0, 1), (2, 4, 1, 0)]),
    *boxes(_FINE_EDGES, [(2, 2)]),
    *boxes(_FINE_EDGES[:2], [(4, 2), (2, 4)]),
    *boxes(_EDGES, [(4, 4), (8, 8)]),
)
LINE_PLANES = boxes(
    [f"{width} {direction}" for width in ("line", "thin line") for direction in _EDGES],
    [(4, 4), (8, 8)],
)
COLOUR_PLANES = (*boxes(["cb", "cr"], [(2, 2), (4, 4), (8, 8)]), *boxes(["neutral"], [(2, 2)]))
WIDE_PLANES, FAR_PLANES = (
    boxes([f"{zoom} grey"], [(2, 2), (4, 4), (8, 8)])
    + boxes([f"{zoom} across", f"{zoom} down"], [(4, 4), (8, 8)])
    for zoom in ("wide", "far")
)
WIDE_COLOUR_PLANES = boxes(["wide cb", "wide cr"], [(2, 2), (4, 4), (8, 8)])
ASPECT_PLANES = boxes(["aspect", "neutral"], [(2, 2)])

PAIR_TABLES = Fitting(
    features=2, bits=3, scale=128, shrinkage=0.3, smoothing=0.3, prior=4, candidates=240
)
_REGRESSION = replace(
    PAIR_TABLES, scale=256, shrinkage=0.15, smoothing=0.5, prior=16, residual_limit=1.5
)

AFTER_SCREEN = Merging(overlap=0.4, roll_gap=45)
BETWEEN_JUDGES = Merging(overlap=0.6, roll_gap=20)
AT_THE_END = Merging(overlap=0.35, inside=0.5, softness=2)


def judge_planes(grey: tuple[Box, ...], in_colour: bool, wide: bool) -> tuple[Box, ...]:
    """Some planes of an object's grey pixels, with those of its colour and its surroundings."""
    return grey + COLOUR_PLANES * in_colour + (WIDE_PLANES + WIDE_COLOUR_PLANES * in_colour) * wide


def as_regression(descent: Descent, candidates: int, search_samples: int) -> Descent:
    """The same schedule for quantities, whose errors all stay large and so need shorter steps."""
    search = replace(_REGRESSION, candidates=candidates, search_samples=search_samples)
    return replace(descent, search=search, rate=0.35, batch=256, unit=1 / 112)
