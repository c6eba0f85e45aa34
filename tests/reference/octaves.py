"""The grey image's halvings, and which of them a scale is resampled from."""

import numpy as np

LONGEST_STEP = 1.75


def halved(grey):
    even = np.pad(grey, [(0, side % 2) for side in grey.shape], mode="edge")
    return (even[::2, ::2] + even[::2, 1::2] + even[1::2, ::2] + even[1::2, 1::2] + 2) // 4


def octaves_of(grey):
    octaves = [grey.astype(int)]
    while min(octaves[-1].shape) > 4:
        octaves.append(halved(octaves[-1]))
    return octaves


def octave_for(octaves, step):
    """The first octave in which `step` is short enough, or else the last; and its scale."""
    short = (index for index in range(len(octaves)) if step / 2**index < LONGEST_STEP)
    index = next(short, len(octaves) - 1)
    return octaves[index], 0.5**index
