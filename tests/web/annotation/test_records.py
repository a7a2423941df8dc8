import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sspx.apps.web.annotation import records

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAAAAAC4HznGAAAAEElEQVQIHWP438DAwPi/HgAMgQL/SOzjOwAAAABJRU5ErkJggg=="
VERSION_1 = {
    "format": "sspx-annotation",
    "version": 1,
    "image": {"sha256": "aB" * 32, "height": 3, "width": 4},
    "objects": [{"id": 2, "class": "cup", "window": [1, 1, 3, 4], "alpha": PNG}],
}


def test_version_1_opens_for_ever():
    record = records.decode(json.dumps(VERSION_1).encode())
    ((number, category, matte),) = record.instances
    assert (record.sha256, number, category) == ("ab" * 32, 2, "cup")
    assert matte.alpha(record.shape).tolist() == [[0, 0, 0, 0], [0, 255, 128, 0], [0, 1, 255, 127]]


@given(st.lists(st.tuples(st.text(), arrays(np.uint8, (5, 7))), max_size=3))
def test_classes_and_opacities_come_back_exactly(objects):
    record = records.Record("0" * 64, (5, 7))
    objects = [(category, alpha) for category, alpha in objects if alpha.max() > 127]
    for category, alpha in objects:
        record = record.with_instance(None, category, records.Matte.of(alpha))
    found = records.decode(records.encode(record)).instances
    assert [(each.category, each.matte.alpha((5, 7)).tolist()) for each in found] == [
        (category, alpha.tolist()) for category, alpha in objects
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"window": [1, 1, 4, 4]},
        {"window": [0, 0, 3, 4]},
        {"window": [1, 1, 3]},
        {"class": None},
        {"id": "2"},
        {"alpha": "not base64"},
        {"alpha": "AAAA"},
    ],
)
def test_damage_is_refused(change):
    document = {**VERSION_1, "objects": [{**VERSION_1["objects"][0], **change}]}
    with pytest.raises(ValueError, match="damaged"):
        records.decode(json.dumps(document).encode()).instances[0].matte.alpha((3, 4))
