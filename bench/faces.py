"""The face model beside YuNet, OpenCV and dlib: recall, time, and a plot of the two."""

from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from haar_rs import Detector

from .common import machine, publish, race, table
from .figures import new_figure, save_figure
from .peers import YuNet, dlib_hog, opencv_alt2
from .sets import FALSE_ALARMS, over, recalls, scored, test_set

UPRIGHT_SETS = ("fddb", "cmu-frontal", "wider-profile")
TURNED_SETS = ("cmu-rotated", "turned fddb")
CURVE_SETS = ("fddb", "wider-profile")
MIN_SIZES = (16, 20, 24, 32, 40, 48, 64)
SHRINKS = (1, 1.5, 2, 2.5, 3, 4, 5, 6)


def ours(**options):
    return partial(
        Detector.faces().detect, **{"min_size": 24, "min_score": 0, "threads": 1, **options}
    )


def milliseconds(detectors, name, every):
    images = test_set(name)[1][::every]
    seconds = race({key: over(detect, images) for key, detect in detectors.items()}, passes=3)
    return {key: 1000 * total / len(images) for key, total in seconds.items()}


def comparison(detectors, sets, timed_on, rival):
    times = milliseconds(detectors, timed_on, every=5)
    header = [f"`{name}` at {' / '.join(map(str, FALSE_ALARMS[name]))}" for name in sets]
    rows = [
        [
            key,
            *(recalls(detect, name) for name in sets),
            f"{times[key]:.2f}",
            f"{times[rival] / times[key]:.2f}x",
        ]
        for key, detect in detectors.items()
    ]
    return table(["Detector", *header, "ms", f"Speed against {rival}"], rows)


class Point(NamedTuple):
    setting: str
    recall: float
    time: float


def curves_on(name):
    """haar_rs's points and YuNet's."""
    curves = (
        {f"{size}": ours(min_size=size) for size in MIN_SIZES},
        {f"1/{shrink:g}": YuNet(shrink) for shrink in SHRINKS},
    )
    times, (allowed,) = milliseconds(curves[0] | curves[1], name, every=3), FALSE_ALARMS[name]
    return [
        [Point(key, scored(each, name).recall_at(allowed), times[key]) for key, each in own.items()]
        for own in curves
    ]


def lead(point, rivals):
    """The time that the rival's curve needs for the point's recall, over the point's."""
    _, found, times = zip(*sorted(rivals, key=lambda rival: rival.time), strict=True)
    found = np.maximum.accumulate(found)
    if not found[0] <= point.recall <= found[-1]:
        return ""
    return f"{np.exp(np.interp(point.recall, found, np.log(times))) / point.time:.2f}x"


def frontier():
    curves = {name: curves_on(name) for name in CURVE_SETS}
    plot(curves)
    columns = [
        [(f"{each.recall:.1f}", f"{each.time:.2f}", lead(each, rivals)) for each in own]
        + [(f"{each.recall:.1f}", f"{each.time:.2f}", "") for each in rivals]
        for own, rivals in curves.values()
    ]
    own, rivals = curves[CURVE_SETS[0]]
    names = [f"haar_rs, `min_size={each.setting}`" for each in own]
    names += [f"YuNet-n at {each.setting} size" for each in rivals]
    rows = ([name, *chain(*cells)] for name, *cells in zip(names, *columns, strict=True))
    header = chain(*((f"`{name}` at {FALSE_ALARMS[name][0]}", "ms", "Lead") for name in curves))
    return table(["Detector", *header], rows)


def plot(curves):
    figure = new_figure(10, 4.2)
    for axes, (name, both) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        labels = "haar_rs, by min_size", "YuNet-n, by input size"
        for label, points, offset in zip(labels, both, [(-10, 6), (4, -11)], strict=True):
            settings, recall, time = zip(*points, strict=True)
            (line,) = axes.plot(time, recall, "o-", label=label)
            style = {"textcoords": "offset points", "fontsize": 8, "color": line.get_color()}
            for setting, *place in zip(settings, time, recall, strict=True):
                axes.annotate(setting, place, xytext=offset, **style)
        axes.set(xlabel="Milliseconds an image, one thread", title=name)
        axes.set_ylabel(f"Recall at {FALSE_ALARMS[name][0]} false alarms, %")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.08)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    save_figure(figure, "recall-against-time")


def main():
    upright = {
        "haar_rs": ours(),
        "haar_rs, frontal only": ours(max_yaw=20, max_roll=15),
        "YuNet-n": YuNet(),
        "YuNet-n at 1/2 size": YuNet(2),
        "YuNet-n at 1/3 size": YuNet(3),
        "dlib HOG": dlib_hog,
        "OpenCV `alt2`": opencv_alt2,
    }
    turned = {
        "haar_rs, `max_roll=180`": ours(max_roll=180),
        "YuNet-n": YuNet(),
        "YuNet-n on four turns": YuNet(quarter_turns=True),
    }
    publish("performance.md", "machine", f"Measured on {machine()}.")
    publish("performance.md", "upright", comparison(upright, UPRIGHT_SETS, "fddb", "YuNet-n"))
    publish(
        "performance.md",
        "turned",
        comparison(turned, TURNED_SETS, "turned fddb", "YuNet-n on four turns"),
    )
    publish("performance.md", "frontier", frontier())


if __name__ == "__main__":
    main()
