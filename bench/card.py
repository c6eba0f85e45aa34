"""The figures in the face model's card, each beside YuNet's: hard faces, landmarks and poses."""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from haar_rs import Detections, load_dataset
from haar_rs.datasets import Photo, load_backgrounds
from haar_rs.detection.landmarks import LANDMARK_COLUMNS
from haar_rs.evaluation import score_detections
from haar_rs.model.poses import wrapped
from haar_rs.support.boxes import iou
from haar_rs.training.data.head_pose import head_pose

from .common import table
from .peers import YuNet
from .runs import Detect, Run, detect_in_all, on_all_cores, parser, pixels_of
from .sets import FALSE_ALARMS, scored, test_set
from .wider_face import best_boxes, load_wider

PAGE, NAMES = "face-model.md", ("haar_rs", "YuNet-n")
SMALLEST_MASKED, SHARE_OUTSIDE, SAME_FACE = 24, 0.4, 0.3
LARGEST_LANDMARK_SIZE, GOOD_LANDMARK_ERROR = 60, 15
TILE_MARGINS, TILES_EVERY = (-14, -14, 14, 14), 8
YAW_RANGES = ((0, 20), (20, 50), (50, 90))
GRADES = {
    "blur": ("Sharp", "Blurred", "Heavily blurred"),
    "occlusion": ("Not hidden", "Partly hidden", "Heavily hidden"),
}
SKIN_TONES = (("I", "II", "III"), ("IV", "V", "VI"))
Row = list[object]


class Card(Run):
    """A run, with both detectors as users would call them."""

    wider: Path
    mafa: Path | None
    aflw: Path | None
    animals: list[Path] | None

    @cached_property
    def yunet(self) -> YuNet:
        return YuNet(data=self.data)

    @cached_property
    def defaults(self) -> dict[str, Detect]:
        def confident(image: np.ndarray) -> Detections:
            found = self.yunet(image)
            return found[found.scores >= YuNet.DEFAULT_SCORE]

        return dict(zip(NAMES, [partial(self.detector.detect, threads=1), confident], strict=True))


def recall_row(name: str, are_found: Sequence[np.ndarray]) -> Row:
    """`are_found` has each detector's verdict on each face."""
    shares = (f"{100 * each.mean():.1f}" if len(each) else "" for each in are_found)
    return [name, f"{len(are_found[0]):,}", *shares]


def found_leniently(photos: Sequence[Photo], found: Sequence[Detections]) -> np.ndarray:
    matches = score_detections(photos, found).matches
    return np.concatenate([np.isfinite(match.found_at) for match in matches])


def wider_rows(card: Card) -> Iterator[Row]:
    """The faces of the medium level, by the authors' grades and by skin tone."""
    photos = card.some(load_wider(card.wider))
    columns = {
        name: np.concatenate([p.columns[name] for p in photos]) for name in photos[0].columns
    }
    are_found = [
        np.concatenate(
            [
                np.isin(np.arange(len(photo.boxes)), best_boxes(photo.boxes, found))
                for photo, found in zip(photos, own, strict=True)
            ]
        )
        for own in detect_in_all(card.defaults, [photo.path for photo in photos]).values()
    ]
    groups = {"All": np.ones(len(columns["medium"]), bool)}
    for column, names in GRADES.items():
        groups |= {name: columns[column].astype(int) == grade for grade, name in enumerate(names)}
    for tones in SKIN_TONES if "skin" in columns else ():
        name = f"Not hidden, skin tones {tones[0]} to {tones[-1]}"
        groups[name] = groups["Not hidden"] & np.isin(columns["skin"], tones)
    for name, members in groups.items():
        chosen = members & (columns["medium"].astype(int) == 1)
        yield recall_row(
            f"WIDER FACE, medium: {name[0].lower()}{name[1:]}", [each[chosen] for each in are_found]
        )


def masked_row(card: Card, path: Path) -> Row:
    photos = card.some(load_dataset(path).photos)
    boxes = np.concatenate([photo.boxes for photo in photos])
    large = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= SMALLEST_MASKED
    found = detect_in_all(card.defaults, [photo.source for photo in photos]).values()
    name = f"MAFA: mostly masked, and at least {SMALLEST_MASKED} pixels"
    return recall_row(name, [found_leniently(photos, own)[large] for own in found])


def cut_portraits(photo: Photo, image: np.ndarray) -> Iterator[tuple[Photo, np.ndarray]]:
    """The photo cropped through its one face, from each side in turn."""
    (box,) = photo.boxes
    depths = SHARE_OUTSIDE * (box[2:] - box[:2])
    for side, place in enumerate([*(box[:2] + depths), *(box[2:] - depths)]):
        edges = [0, 0, *photo.size]
        edges[side] = round(float(place))
        left, top, right, bottom = edges
        size, boxes = (right - left, bottom - top), photo.boxes - (left, top, left, top)
        yield replace(photo, size=size, boxes=boxes), image[top:bottom, left:right]


def cut_row(card: Card) -> Row:
    crops = [
        crop
        for photo, image in zip(*test_set("fddb", card), strict=True)
        if len(photo.boxes) == 1
        and (photo.boxes[0, :2] >= 0).all()
        and (photo.boxes[0, 2:] <= photo.size).all()
        for crop in cut_portraits(photo, image)
    ]
    photos, images = zip(*crops, strict=True)
    found = (on_all_cores(detect, images) for detect in card.defaults.values())
    name = "FDDB portraits, with two fifths of the face cut off"
    return recall_row(name, [found_leniently(photos, own) for own in found])


def default_table(card: Card) -> str:
    rows = []
    for name in ("fddb", "cmu-frontal", "wider-profile"):
        points = [scored(detect, name, card).at_score(0) for detect in card.defaults.values()]
        cells = [f"{point.recall:.1f} / {point.false_alarms}" for point in points]
        rows.append([f"`{name}`", len(test_set(name, card).photos), *cells])
    return table(["Percent found / false alarms", "Photos", *NAMES], rows)


def has_a_box_alone(found: Detections, other: Detections) -> bool:
    """Such photos also show people, and a face that both detectors give is mostly one of theirs."""
    return bool((iou(found.xyxy[:, None], other.xyxy).max(axis=1, initial=0) < SAME_FACE).any())


def animal_table(card: Card) -> str:
    rows = []
    for folder in card.animals or [card.data / "objects" / "raccoon"]:
        paths = [photo.source for photo in card.some(load_backgrounds(folder))]
        both = list(detect_in_all(card.defaults, paths).values())
        cells = (
            f"{sum(len(each) > 0 for each in own)} / {sum(map(has_a_box_alone, own, other))}"
            for own, other in (both, both[::-1])
        )
        rows.append([f"`{folder.resolve().name}`", len(paths), *cells])
    return table(["Photos with a box / with one that the other lacks", "Photos", *NAMES], rows)


def landmark_errors(detectors: Sequence[Detect], path: Path, truth: np.ndarray) -> list[float]:
    """Each detector's least error, in percent of the true points' size. A miss is infinite."""
    image, size = pixels_of(path), np.sqrt(np.ptp(truth, axis=0).prod())
    full = np.array(image.shape[1::-1])
    shrunk = np.rint(full * min(1, LARGEST_LANDMARK_SIZE / size)).astype(int)
    image = cv2.resize(image, shrunk.tolist(), interpolation=cv2.INTER_AREA)
    errors = []
    for detect in detectors:
        points = detect(image).landmarks.reshape(-1, 5, 2) * (full / shrunk)
        distances = np.linalg.norm(points - truth, axis=2).mean(axis=1)
        errors.append(100 * distances.min(initial=np.inf) / size)
    return errors


def landmark_table(card: Card, path: Path) -> str:
    with path.open(encoding="utf-8-sig", newline="") as file:
        faces = card.some(list(csv.DictReader(file)))
    detectors = partial(card.defaults["haar_rs"], min_score=0.1), card.yunet

    def measure(face: Mapping[str, str]) -> list[float]:
        truth = np.array([face[name] for name in LANDMARK_COLUMNS], float).reshape(5, 2)
        return landmark_errors(detectors, path.parent / face["image"], truth)

    errors = np.array(on_all_cores(measure, faces))
    figures = {
        "Median error": np.median(errors, axis=0),
        f"Percent under {GOOD_LANDMARK_ERROR}": 100 * (errors < GOOD_LANDMARK_ERROR).mean(axis=0),
        "Percent missed": 100 * np.isinf(errors).mean(axis=0),
    }
    rows = [[name, *(f"{each:.1f}" for each in both)] for name, both in figures.items()]
    return table([f"Landmarks of {len(faces):,} AFLW faces", *NAMES], rows)


def posed(found: Detections) -> Detections:
    """YuNet's faces, with the poses that the trainer would derive from their landmarks."""
    pose = head_pose(found.landmarks)
    return found.replace(roll=pose.roll, yaw=pose.yaw, pitch=pose.pitch)


def error_row(name: str, errors: Sequence[np.ndarray]) -> Row:
    """`errors` has each detector's error for each face, which is NaN if it was missed."""
    cells = []
    for own in errors:
        kept = np.abs(own[~np.isnan(own)])
        cells.append(
            f"{kept.mean():.1f} / {np.median(kept):.1f} / {len(kept):,}" if len(kept) else ""
        )
    return [name, f"{len(errors[0]):,}", *cells]


def roll_row(card: Card) -> Row:
    four_turns, errors = YuNet(quarter_turns=True, data=card.data), []
    for detect in card.ours(max_roll=180), lambda image: posed(four_turns(image)):
        report, own = scored(detect, "cmu-rotated", card), []
        least = report.within(FALSE_ALARMS["cmu-rotated"][0]).min_score
        for match in report.matches:
            rolls = np.full(len(match.photo.boxes), np.nan)
            kept = (match.true_box >= 0) & (match.scores >= least)
            rolls[match.true_box[kept]] = match.roll[kept]
            own.extend(map(wrapped, rolls - match.photo.rolls))
        errors.append(np.array(own))
    return error_row("Roll on `cmu-rotated`", errors)


def tile_rows(card: Card) -> Iterator[Row]:
    """Agreement with the model-labelled poses of grey tiles, each of which holds one face."""
    detectors: list[Callable[[np.ndarray], Detections]] = [
        card.ours(min_score=0.1),
        lambda image: posed(card.yunet(image)),
    ]

    def measure(sheet: Photo) -> list[list[float]]:
        image, rows = pixels_of(sheet.source), []
        for index in card.some(range(0, len(sheet.boxes), TILES_EVERY)):
            left, top, right, bottom = (sheet.boxes[index] + TILE_MARGINS).astype(int)
            # The tiles' pitch is positive downwards, and haar_rs's is positive upwards.
            row = [sheet.extras["yaw"][index], -sheet.extras["pitch"][index]]
            for detect in detectors:
                found = detect(image[top:bottom, left:right])
                row += [found.yaw[0], found.pitch[0]] if len(found) else [np.nan, np.nan]
            rows.append(row)
        return rows

    sheets = card.some(load_dataset(card.data / "faces" / "faces.csv").photos)
    rows = [row for own in on_all_cores(measure, sheets) for row in own]
    truth, *found = np.array(rows, float).reshape(len(rows), -1, 2).transpose(1, 2, 0)
    for low, high in YAW_RANGES:
        chosen = (np.abs(truth[0]) >= low) & (np.abs(truth[0]).clip(0, 89) < high)
        errors = [(own[0] - truth[0])[chosen] for own in found]
        yield error_row(f"Yaw of faces turned {low}° to {high}°", errors)
    yield error_row("Pitch", [own[1] - truth[1] for own in found])


def main() -> None:
    words = parser(__doc__)
    words.add_argument("wider", type=Path, help="WIDER FACE's folder, or a CSV file")
    words.add_argument("--mafa", type=Path, metavar="CSV", help="boxes of masked faces")
    words.add_argument("--aflw", type=Path, metavar="CSV", help="one face's landmarks in each row")
    words.add_argument(
        "--animals", type=Path, nargs="+", metavar="FOLDER", help="photos of animals"
    )
    card = words.parse_args(namespace=Card())
    rows = [*wider_rows(card), *([masked_row(card, card.mafa)] if card.mafa else []), cut_row(card)]
    card.publish(PAGE, "recall", table(["Percent found", "Faces", *NAMES], rows))
    card.publish(PAGE, "default", default_table(card))
    card.publish(PAGE, "animals", animal_table(card))
    if card.aflw:
        card.publish(PAGE, "landmarks", landmark_table(card, card.aflw))
    header = ["Mean / median error in degrees / faces found", "Faces", *NAMES]
    card.publish(PAGE, "pose", table(header, [roll_row(card), *tile_rows(card)]))


if __name__ == "__main__":
    main()
