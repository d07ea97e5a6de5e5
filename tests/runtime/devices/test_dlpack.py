# SPDX-License-Identifier: Apache-2.0
import numpy as np
import pytest

import tensorlet as tf
from tensorlet.experimental.dlpack import from_dlpack, to_dlpack

CAN_LEND_READ_ONLY = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
DTYPES = ["bool", "uint8", "int32", "int64", "float16", "float32", "float64", "complex64"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_values_survive_each_way(dtype, shape):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    tensor = from_dlpack(array)
    for result in (tensor.numpy(), np.from_dlpack(tensor), from_dlpack(to_dlpack(tensor)).numpy()):
        np.testing.assert_array_equal(result, array, strict=True)


def test_numpy_shares_a_tensors_memory_where_it_can_be_told_not_to_write():
    tensor = tf.constant([1.0, 2.0])
    first, second = np.from_dlpack(tensor), np.from_dlpack(tensor)
    assert tensor.__dlpack_device__() == (1, 0)
    assert np.shares_memory(first, second) == CAN_LEND_READ_ONLY
    assert not (CAN_LEND_READ_ONLY and first.flags.writeable)


def test_what_a_variable_lent_outlives_an_assignment():
    variable = tf.Variable([1, 2])
    lent = np.from_dlpack(variable)
    variable.assign_add([1, 1])
    assert lent.tolist() == [1, 2]


def test_a_producer_can_change_a_tensor_only_if_the_caller_asked_to_share():
    array = np.arange(4)
    copied, shared = from_dlpack(array[::2]), from_dlpack(array[::2], copy=False)
    array[0] = 9
    assert (copied.numpy().tolist(), shared.numpy().tolist()) == ([0, 2], [9, 2])


def test_refusals():
    capsule = tf.experimental.dlpack.to_dlpack(tf.constant(1))
    from_dlpack(capsule)
    with pytest.raises(tf.errors.InvalidArgumentError, match="only once"):
        from_dlpack(capsule)
    with pytest.raises(TypeError, match="not list"):
        from_dlpack([1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="string"):
        to_dlpack(tf.constant("text"))


@pytest.mark.integration
class TestTorch:
    @pytest.fixture
    def torch(self):
        import torch

        return torch

    @pytest.mark.parametrize("dtype", DTYPES)
    def test_values_survive_each_way(self, torch, dtype):
        tensor = tf.constant(np.arange(6).reshape(2, 3).astype(dtype))
        for view in (
            tensor,
            tf.transpose(tensor),
            tensor[::-1],
            tf.broadcast_to(tensor, [2, 2, 3]),
        ):
            for exported in (torch.from_dlpack(view), torch.from_dlpack(to_dlpack(view))):
                for imported in (exported, torch.utils.dlpack.to_dlpack(exported)):
                    result = from_dlpack(imported).numpy()
                    np.testing.assert_array_equal(result, view.numpy(), strict=True)

    def test_torch_cannot_change_a_tensor(self, torch):
        tensor = tf.constant([1.0])
        torch.from_dlpack(to_dlpack(tensor)).add_(1)
        torch.from_dlpack(tensor).add_(1)
        assert float(tensor) == 1

    def test_memory_is_shared_on_request(self, torch):
        source = torch.zeros(1)
        copied, shared = from_dlpack(source), from_dlpack(source, copy=False)
        source += 1
        assert (float(copied), float(shared)) == (0, 1)

    def test_a_dtype_that_tensorlet_lacks_is_refused(self, torch):
        with pytest.raises(tf.errors.InvalidArgumentError, match="dtype"):
            from_dlpack(torch.zeros(1, dtype=torch.bfloat16))
