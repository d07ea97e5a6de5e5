# SPDX-License-Identifier: Apache-2.0
"""The lists under `TensorArray`."""

import numpy as np

import tensorlet as tf
from support.op_table.rows import real, row


def rows_of(x):
    return tf.TensorArray(x.dtype, 0, dynamic_size=True).unstack(x)


row(
    "TensorListReserve TensorListScatter TensorListLength TensorListGather",
    lambda x: rows_of(x).stack(),
    np.array,
    real(3, 2),
)
row(
    "TensorListSetItem TensorListGetItem TensorListClear",
    lambda x, y: (array := rows_of(x).write(1, y)).read(1) * array.read(2),
    lambda x, y: y * x[2],
    *(real(3, 2), real(2)),
)
row(
    "TensorListSplit TensorListConcat TensorListLengths",
    lambda x: tf.TensorArray(x.dtype, 2, infer_shape=False).split(x, [1, 2]).concat(),
    np.array,
    real(3, 2),
)
