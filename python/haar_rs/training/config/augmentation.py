"""How much the training examples are varied."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Jitter:
    """Standard deviations of the random errors that boxes are given."""

    shift: float
    """In sides of the box."""
    size: float
    """Of the logarithm of its size."""
    roll: float
    yaw: float = 0.0
    stretch: float = 0.0
    shear: float = 0.0

    def times(self, factor: float) -> "Jitter":
        return Jitter(*(factor * deviation for deviation in vars(self).values()))


@dataclass(frozen=True)
class Augmentation:
    """The share of patches that get each change. Sizes are shares of the object's."""

    blurred: float = 0.3
    least_blur: float = 0.012
    most_blur: float = 0.06
    covered: float = 0.15
    masked: float = 0.0
    """Covered from the nose down."""
    framed: float = 0.0
    """Covered all around, as in a hood. Half of the sketches are too, since many have no head."""
    cut: float = 0.06
    cut_depth: tuple[float, float] = (-0.1, 0.25)
    """How far into the object the photo's edge may be."""
    cropped: float = 0.0
    """With the photo's edges near it on every side, as in a portrait."""
    toned: float = 0.7
    most_dimming: float = 0.8
    sharpened: float = 0.25
    noisy: float = 0.4
    most_noise: float = 4.0
    sketched: float = 0.0
    tinted: float = 0.7
    most_tint: float = 8.0
    """In levels of Cb and Cr."""
    greyed: float = 0.0
    swapped: float = 0.0
    """With red and blue swapped, as when a BGR array is passed for RGB."""

    def of_colour_only(self) -> "Augmentation":
        return replace(
            self,
            blurred=0,
            covered=0,
            masked=0,
            framed=0,
            cut=0,
            cropped=0,
            toned=0,
            sharpened=0,
            noisy=0,
            sketched=0,
        )
