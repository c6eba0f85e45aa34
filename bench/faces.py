"""The face model beside YuNet, OpenCV and dlib: recall, time, and a plot of the two."""

from functools import partial
from itertools import groupby

from haar_rs import Detector

from .common import machine, publish, race, table
from .figures import new_figure, save_figure
from .peers import YuNet, dlib_hog, opencv_alt2
from .sets import FALSE_ALARMS, over, recalls, scored, test_set

UPRIGHT_SETS = ("fddb", "cmu-frontal", "wider-profile")
TURNED_SETS = ("cmu-rotated", "turned fddb")
MIN_SIZES = (16, 20, 24, 32, 48, 64)
SHRINKS = (1, 1.5, 2, 3, 4, 5)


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


def frontier():
    curves = {
        "haar_rs, by min_size": {f"{size}": ours(min_size=size) for size in MIN_SIZES},
        "YuNet-n, by input size": {f"1/{shrink:g}": YuNet(shrink) for shrink in SHRINKS},
    }
    times = milliseconds(
        {key: each for curve in curves.values() for key, each in curve.items()}, "fddb", every=3
    )
    rows = [
        (name, key, scored(detect, "fddb").recall_at(29), times[key])
        for name, curve in curves.items()
        for key, detect in curve.items()
    ]
    plot(rows)
    shown = ((name, key, f"{recall:.1f}", f"{time:.2f}") for name, key, recall, time in rows)
    return table(["Detector", "Setting", "Recall", "ms"], shown)


def plot(rows):
    figure = new_figure(7, 4.2)
    axes = figure.subplots()
    for (name, points), offset in zip(groupby(rows, lambda row: row[0]), (-12, 7), strict=True):
        _, keys, recall, time = zip(*points, strict=True)
        (line,) = axes.plot(time, recall, "o-", label=name)
        for key, *place in zip(keys, time, recall, strict=True):
            style = {"textcoords": "offset points", "fontsize": 8, "color": line.get_color()}
            axes.annotate(key, place, xytext=(-offset * 1.5 - 12, offset), **style)
    axes.set(xscale="log", xlabel="Milliseconds an image, one thread")
    axes.set_ylabel("Recall on fddb at 29 false alarms, %")
    ticks = [0.25, 0.5, 1, 2, 3]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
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
