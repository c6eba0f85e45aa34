"""Small random models and pictures, whose layers pass some windows and reject others."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from haar_rs.model import (
    AS_IT_IS,
    LANDMARK_QUANTITIES,
    NEVER,
    Cascade,
    Channel,
    Defaults,
    Estimator,
    Judge,
    Label,
    Merging,
    Model,
    Output,
    Regression,
    Regressor,
    Reporting,
    Screen,
    View,
    Window,
)
from haar_rs.model.poses import Pose
from reference.classic import haar_bins
from reference.features import plane_bins
from reference.framing import QUANTITIES
from reference.layers import run_layers
from reference.planes import OPERATIONS

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
KINDS = "lean", "general", "classic"
SHAPES = [(1, 1), (1, 3), (1, 4), (1, 5), (1, 6), (2, 2), (2, 3), (3, 2), (5, 1), (6, 1)]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def picture(random, *shape):
    """Blocks of grey with faint, strong or saturating noise, or none."""
    *others, height, width = shape

    def blocks(side, levels):
        coarse = random.choice(levels, (*others, height // side + 1, width // side + 1))
        return coarse.repeat(side, -2).repeat(side, -1)[..., :height, :width]

    noise = blocks(13, [0, 3, 30, 300]) * random.standard_normal(shape)
    return np.clip(blocks(5, 128) + blocks(17, 128) + noise, 0, 255).astype(np.uint8)


def colour_picture(random, height, width, channels=3):
    return np.dstack(picture(random, channels, height, width)).copy()


def random_inputs(random, window, *shape):
    """Grey pixels of that shape, and cells for each of the window's channels."""
    *others, height, width = shape
    cells = (picture(random, *others, height // 2, width // 2) for _ in window.channels)
    return picture(random, *shape), *cells


def packed(inputs):
    """Patches as the engine takes them, with a row of bytes for each."""
    return np.hstack([np.uint8(planes).reshape(len(planes), -1) for planes in inputs])


def random_taps(random, cells, reaches, count):
    planes = random.integers(len(reaches), size=count)
    return np.column_stack([planes, random.integers(cells - np.array(reaches)[planes])])


def reaches_of(window):
    """For each plane, how many cells to the right and below a byte of it depends on."""
    reaches = [np.zeros(2, int)] * (4 + len(window.channels))
    for step in window.steps:
        taps = np.reshape(step[1:], (4, 3))
        reaches.append(np.max([reaches[plane] + (x, y) for plane, x, y in taps], axis=0))
    return reaches


def random_channels(random, local):
    """A local window can only have colour, at a zoom of 1."""
    sources = ["cb", "cr"] if local else ["cb", "cr", "luma", "aspect"]
    zooms = [1.0] if local else [1.0, random.uniform(0.25, 1), random.uniform(1, 8)]
    count = random.integers(1, 5)
    return tuple(Channel(pick(random, sources), pick(random, zooms)) for _ in range(count))


def random_window(random, local=True, least=2, most=9, with_channels=False):
    cells = random.integers(max(least, 4 * with_channels), most + 1, 2)
    margin = None if local else int(random.integers(cells.min() // 2))
    channels = random_channels(random, local) if with_channels else ()
    window = Window(tuple(cells.tolist()), np.empty((0, 13), np.uint8), margin, channels)
    for _ in range(random.integers(9)):
        taps = random_taps(random, cells, reaches_of(window), 4)
        step = np.uint8([pick(random, list(OPERATIONS)), *taps.ravel()])
        window = replace(window, steps=np.vstack([window.steps, step]))
    return window


def plane_features(random, window, count, bits, lean):
    taps = random_taps(random, window.cells, reaches_of(window), 2 * count)
    shifts = np.full(count, 3) if lean else random.integers(8, size=count)
    biases = np.full(count, 64) if lean else random.integers(np.minimum(256, 2**bits << shifts))
    return np.column_stack([taps.reshape(count, 6), biases, shifts]).astype(np.uint8)


def haar_features(random, window, count, bits):
    sides = 2 * np.array(window.cells)
    corners = random.integers(sides, size=(count, 4, 2))
    sizes = random.integers(1, sides - corners + 1)
    weights = random.integers(-3, 4, (count, 4, 1))
    weights[:, 0] = 1
    rectangles = np.concatenate([corners, sizes, weights], axis=2).reshape(count, 20)
    centres = 2 * (weights[..., 0] * sizes.prod(axis=2)).sum(axis=1)
    scales = random.choice([-1, 1], count) * 2**bits / (abs(centres) + 10)
    return np.column_stack([rectangles, centres, scales]).astype(np.float32)


def random_cascade(random, window, kind="general", passing=0.3):
    """About `passing` of a picture's windows pass it."""
    lean = kind == "lean"
    each, bits = (1, 4) if lean else pick(random, SHAPES)
    ends = np.cumsum(random.integers(1, 3, 3) * 4 if lean else random.integers(2, 6, 3))
    count, largest = int(ends[-1]), 31 if lean else 127
    if kind == "classic":
        features = haar_features(random, window, count * each, bits)
    else:
        features = plane_features(random, window, count * each, bits, lean)
    cascade = Cascade(
        features.reshape(count, each, -1),
        bits,
        random.integers(-largest, largest + 1, (count, 1 << each * bits), np.int8),
        ends.astype(np.int32),
        np.full(len(ends), NEVER, np.int16),
        restarts=bool(random.integers(2)),
    )
    if passing < 1:
        bins = example_bins(random, window, cascade, kind)
        for layer in range(len(ends)):
            scores, alive = run_layers(cascade, bins, layer + 1)
            cascade.thresholds[layer] = np.quantile(scores[alive], 1 - passing ** (1 / len(ends)))
    return cascade


def example_bins(random, window, cascade, kind):
    width, height = window.patch_size
    if kind == "classic":
        return haar_bins(window, cascade, picture(random, height + 40, width + 40))
    shape = (height + 40, width + 40) if window.margin is None else (40, height, width)
    return plane_bins(window, cascade, random_inputs(random, window, *shape))


def random_merging(random):
    return Merging(
        overlap=random.uniform(0.1, 0.7),
        roll_gap=pick(random, [20.0, 50.0, 180.0]),
        inside=pick(random, [1.0, random.uniform(0.3, 0.95)]),
        softness=random.uniform(0.2, 3),
        floor=pick(random, [-1e9, random.uniform(-1, 0)]),
        crowding=pick(random, [0.0, random.uniform(0, 1)]),
    )


def random_regressor(random, window, quantities, unit=1 / 700):
    cascade = random_cascade(random, window, pick(random, KINDS[:2]), passing=1)
    tables = random.integers(-127, 128, (len(quantities), *cascade.tables.shape), np.int8)
    outputs = (Output(name, unit, 50 * unit * random.normal()) for name in quantities)
    return Regressor(cascade.features, cascade.bits, tables, tuple(outputs))


def random_framing(random, with_channels):
    """The fields that a judge and a regression have in common."""
    looks = random.uniform(-0.3, 0.3, (random.integers(3), 6)).tolist()
    return {
        "window": random_window(random, random.random() < 0.3, 3, with_channels=with_channels),
        "box": tuple(random.uniform(4, 16, 2).tolist()),
        "mirrors": bool(random.integers(2)),
        "looks": (AS_IT_IS, *map(tuple, looks)),
        "stretches": bool(random.integers(2)),
    }


def random_judge(random, with_channels=False):
    framing = random_framing(random, with_channels)
    window = framing["window"]

    def classifier():
        cascade = random_cascade(random, window, pick(random, KINDS[:2]), 0.5)
        return Estimator(cascade, 1 / 64, 50 / 64 * random.normal())

    named = random.permutation(QUANTITIES)[: random.integers(2, 7)]
    shares = np.array_split(named, random.integers(1, 3))
    regressors = [random_regressor(random, window, each.tolist()) for each in shares]
    if not (classifiers := random.integers(3)):
        experts = ["expert"] * random.integers(1, 11)
        regressors.append(random_regressor(random, window, experts, unit=1 / 100))
    return Judge(
        classifiers=tuple(classifier() for _ in range(classifiers)),
        regressors=tuple(regressors),
        least_roll=pick(random, [0.0, 37.0]),
        carry=random.uniform(0, 1),
        merging=random_merging(random),
        **framing,
    )


def random_regression(random, quantities, unit=1 / 700):
    framing = random_framing(random, with_channels=True)
    regressor = random_regressor(random, framing["window"], quantities, unit)
    return Regression(regressor=regressor, **framing)


def random_aligner(random):
    return random_regression(random, [*QUANTITIES, "pitch", *LANDMARK_QUANTITIES])


def random_model(random, kind="lean", passing=0.1, views=3, labels=2, judges=0, colour=False):
    """With `colour`, the windows have channels. A classic screen never does."""
    window = random_window(random, least=3, with_channels=colour and kind != "classic")
    size = random.uniform(6, 12)

    def view(number):
        pose = Pose(yaw=pick(random, [-60.0, 0.0, 35.0]), roll=30.0 * int(random.integers(-5, 7)))
        box = tuple(random.permutation([size, size * random.uniform(1, 1.5)]).tolist())
        cascade = random_cascade(random, window, kind, passing)
        return View(number % labels, pose, box, cascade, offset=random.uniform(-0.3, 0.3))

    def label(number):
        own = tuple(random_judge(random, colour) for _ in range(judges))
        return Label(f"kind {number}", own, random.uniform(-1, 1), random.uniform(0.3, 1))

    screen = Screen(
        window,
        tuple(map(view, range(views))),
        object_size=size,
        scale_step=random.uniform(1.15, 2),
        overhang=pick(random, [0.0, 0.5, random.uniform(0, 0.5)]),
        unit=1 / 128,
        first_layers=int(random.integers(5)),
        merging=random_merging(random),
    )
    return Model(tuple(map(label, range(labels))), screen, Defaults(min_size=size, min_score=0.3))


def shared_model(random, kind="lean", passing=0.05, labels=3):
    """A model with every kind of stage. Only its last view has a label of its own."""
    model = random_model(random, kind, passing, labels=labels, judges=1, colour=True)
    *shared, last = model.screen.views
    model = with_screen(model, views=(*(replace(view, label=None) for view in shared), last))
    model = with_screen(model, later_scale_step=random.uniform(1.2, 2), leniency=random.random())
    own = (
        replace(
            label,
            aligners=tuple(random_aligner(random) for _ in range(2 - number % 3)),
            min_size=random.uniform(0, 25),
            log_sizes=pick(random, [None, (random.uniform(2, 3.5), random.uniform(0.1, 1))]),
        )
        for number, label in enumerate(model.labels)
    )
    return replace(
        model,
        labels=tuple(own),
        judges=(random_judge(random, with_channels=True),),
        labeller=random_regression(random, ["label"] * labels, unit=1 / 100),
        reporting=Reporting(
            bool(random.integers(2)),
            random.uniform(0.2, 1),
            random.uniform(0, 3),
            14.0,
            4.0,
            small_company=2.0,
        ),
        evens_exposure=True,
    )


def with_screen(model, **changes):
    return replace(model, screen=replace(model.screen, **changes))


def with_judges(model, judges):
    """The model with `judges(label)` as each label's judges."""
    labels = (replace(label, judges=tuple(judges(label))) for label in model.labels)
    return replace(model, labels=tuple(labels))


def passing_all():
    """A cascade with no layers."""
    features, tables = np.empty((0, 1, 8), np.uint8), np.empty((0, 16), np.int8)
    return Cascade(features, 4, tables, np.empty(0, np.int32), np.empty(0, np.int16))


PLAIN_WINDOW = Window((4, 4), np.empty((0, 13), np.uint8), margin=0)


def constant_regressor(outputs):
    """It has no tables, and gives the (quantity, value) pairs for every patch."""
    tables = np.empty((len(outputs), 0, 16), np.int8)
    constants = tuple(Output(quantity, 0.0, float(value)) for quantity, value in outputs)
    return Regressor(passing_all().features, 4, tables, constants)


def constant_regression(outputs, mirrors=False):
    return Regression(PLAIN_WINDOW, (8.0, 8.0), mirrors, constant_regressor(outputs))


def constant_judge(outputs=(), logit=0.0, mirrors=False):
    """It passes every candidate with one score."""
    classifiers = (Estimator(passing_all(), 1.0, logit),)
    regressors = (constant_regressor(outputs),) if outputs else ()
    return Judge(PLAIN_WINDOW, (8.0, 8.0), mirrors, classifiers, regressors, 0.0, Merging(0.9))


def hints_only(*labels, **fields):
    """A model whose screen has no views, so that its only candidates are those of `near`."""
    screen = Screen(replace(PLAIN_WINDOW, margin=None), (), 8.0, 2.0, 0.0, 1.0, 0, Merging(0.5))
    return Model(labels, screen, Defaults(min_size=8), **fields)
