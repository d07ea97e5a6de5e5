# SPDX-License-Identifier: Apache-2.0
import pytest

from tensorlet.devices.spec import DeviceSpec


@pytest.mark.parametrize(
    ("name", "canonical"),
    [
        ("", ""),
        ("/cpu:0", "/device:CPU:0"),
        ("CPU", "/device:CPU:*"),
        ("/device:gpu:*", "/device:GPU:*"),
        ("/device:my_chip:1", "/device:my_chip:1"),
        ("/task:1/job:a", "/job:a/task:1"),
        ("/job:a/replica:0/task:1/device:CPU:0", "/job:a/replica:0/task:1/device:CPU:0"),
    ],
)
def test_a_name_has_one_canonical_form(name, canonical):
    spec = DeviceSpec.from_string(name)
    assert spec.to_string() == canonical
    assert {spec} == {DeviceSpec.from_string(canonical)}


@pytest.mark.parametrize("name", ["/task:x", "/task:-1", "/foo:1", "/cpu:0/gpu:0", "/job:", "cpus"])
def test_a_malformed_name_is_refused(name):
    with pytest.raises(ValueError, match=name):
        DeviceSpec.from_string(name)


def test_merging_takes_the_parts_that_are_given():
    outer = DeviceSpec(job="ps", task=1, device_type="cpu")
    assert outer.make_merged_spec(DeviceSpec(task=0)) == DeviceSpec("ps", None, 0, "CPU")
    assert outer.replace(job=None).to_string() == "/task:1/device:CPU:*"
