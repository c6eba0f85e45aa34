"""Which of a model's labels are held against which of the data's."""

import numpy as np
import pytest

from haar_rs import ArgumentTypeError, DatasetError, load_dataset
from haar_rs.evaluation.labels import pair_labels
from labelled import BOX


def data(*names):
    return load_dataset([(np.zeros((100, 200), np.uint8), [BOX] * len(names), names)])


@pytest.mark.parametrize(
    ("model", "truth", "label", "found_as", "truth_as"),
    [
        (["face"], ["object"], None, ["face"], ["face"]),
        (["face"], ["object"], "face", ["face"], ["face"]),
        (["face"], ["object"], "object", ["object"], ["object"]),
        (["face"], [], None, ["face"], []),
        (["face"], ["head"], None, ["head"], ["head"]),
        (["face"], ["Face", "dog"], None, ["Face"], ["Face", "dog"]),
        (["face"], ["a", "b", "c"], ["a", "b"], ["a or b"], ["a or b", "a or b", "c"]),
        (["cat", "dog"], ["cat", "cow"], None, ["cat", ""], ["cat", "cow"]),
        (["cat", "dog"], ["cat", "dog"], "dog", ["", "dog"], ["cat", "dog"]),
        (["cat", "dog"], ["object"], "dog", ["", "dog"], ["dog"]),
    ],
)
def test_pairings(model, truth, label, found_as, truth_as):
    pairing = pair_labels(model, data(*truth), label)
    assert pairing.found_labels(np.array(model)).tolist() == found_as
    assert pairing.truth(data(*truth).photos[0]).labels.tolist() == truth_as
    assert pairing.labels == tuple(filter(None, found_as))


def test_a_choice_that_is_unclear_lists_the_labels():
    with pytest.raises(DatasetError, match=r"choose a label.*cat.*cow"):
        pair_labels(["face"], data("cat", "cow"), None)
    with pytest.raises(DatasetError, match="does not find cow; its labels are cat, dog"):
        pair_labels(["cat", "dog"], data("cat", "cow"), "cow")


def test_a_label_must_be_a_name_even_where_the_data_has_none():
    with pytest.raises(ArgumentTypeError, match="label must be a name"):
        pair_labels(["face"], data("object"), 5)
