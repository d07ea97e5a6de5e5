# SPDX-License-Identifier: Apache-2.0
"""The ops, on ordinary inputs, at their edges and on bad inputs. `evaluate` defines the names."""

_UNARY = """abs atan asinh ceil cos cosh erf erfc exp expm1 floor is_finite is_inf is_nan
log_sigmoid negative reciprocal reciprocal_no_nan rint round sigmoid sign sin sinh softplus square
tan tanh"""
_ON_UNIT = "acos asin atanh digamma erfinv lgamma log log1p ndtri rsqrt sqrt"
_BINARY = """add atan2 divide divide_no_nan equal floordiv floormod greater greater_equal less
less_equal maximum minimum multiply multiply_no_nan not_equal squared_difference subtract truediv"""
_INTEGER = "add floordiv floormod maximum minimum multiply subtract truediv"
_REDUCTIONS = "euclidean_norm logsumexp max mean min prod std sum variance"
_ACTIVATIONS = "elu gelu l2_loss leaky_relu log_softmax relu relu6 selu silu softmax softsign"
_BITWISE = "bitwise_and bitwise_or bitwise_xor left_shift right_shift"
_MATRIX = "adjoint cholesky det diag_part inv logdet matrix_transpose slogdet trace"


def _each(names, *forms):
    return [form.format(name) for name in names.split() for form in forms]


CASES = [
    *_each(_UNARY, "tf.math.{}(x)", "tf.math.{}(tf.cast(v, tf.float64))", "tf.math.{}(x[:0])"),
    *_each(_ON_UNIT, "tf.math.{}(p)", "tf.math.{}(tf.cast(p[0, 0], tf.float64))"),
    *_each(_UNARY + " " + _ON_UNIT, "tf.math.{}(tf.constant([0.0, 1.0, inf, nan])).numpy()"),
    *_each(_BINARY, "tf.math.{}(x, y)", "tf.math.{}(column, v)", "tf.math.{}(x, 2)"),
    *_each(_BINARY, "tf.math.{}(x, ints)", "tf.math.{}(x, tf.transpose(y))"),
    *_each("pow xdivy xlog1py xlogy", "tf.math.{}(p, q)", "tf.math.{}(column**2, p)"),
    *_each(_INTEGER, "tf.math.{}(ints - 3, -2)", "tf.math.{}(tf.cast(ints, tf.uint8), 3)"),
    *_each(_BITWISE, "tf.bitwise.{}(ints, labels[:, None])"),
    *_each(_REDUCTIONS, "tf.math.reduce_{}(x)", "tf.math.reduce_{}(x, 5)"),
    *_each(_REDUCTIONS, "tf.math.reduce_{}(image, [0, -1], keepdims=True)"),
    *_each("max mean min prod sum", "tf.reduce_{}(ints - 2, 1)", "tf.reduce_{}(x[:0], 0).numpy()"),
    *_each(_ACTIVATIONS, "tf.nn.{}(x * 4)", "tf.nn.{}(image)"),
    *_each(_MATRIX, "tf.linalg.{}(m + tf.transpose(m))", "tf.linalg.{}(v)"),
]
CASES += """
tf.constant(1), tf.constant(1.5), tf.constant(2**40), tf.constant([True]), tf.constant(1j)
tf.constant([1, 2.5]), tf.constant(np.arange(3.0)), tf.constant(7, shape=[2, 2]), tf.constant("a")
tf.constant([[1], [2, 3]])
tf.constant(1.5, tf.int32)
tf.convert_to_tensor([x[0], v])
tf.zeros([2, 0]), tf.ones([2], tf.bool), tf.fill([2], 3), tf.ones_like(x), tf.zeros_like(ints)
tf.range(5), tf.range(1, 2, 0.25), tf.range(5, 0, -2), tf.linspace(0.0, 1.0, 5), tf.eye(2, 3, [2])
tf.range(5, 0)
tf.cast(x, tf.int32), tf.cast(x, tf.bool), tf.cast(ints, tf.float16), tf.cast(x, tf.float64)
x[1], x[::-1, 1:], x[..., None, -1], x[labels[1] :], x[x > 0]
x[3]
x // 0.7, x % -0.7, 2**x, -abs(x), x @ tf.transpose(y), ints / 2, (x > 0) & ~(y > 0)
tf.shape(image), tf.size(image), tf.rank(image)
tf.reshape(x, [2, -1, 3]), tf.expand_dims(x, -2), tf.squeeze(column), tf.reverse(x, [1])
tf.reshape(x, [5, -1])
tf.squeeze(x, 0)
tf.transpose(image, [2, 0, 3, 1]), tf.broadcast_to(v, [2, 4]), tf.roll(x, [1, -1], [0, 1])
tf.concat([x, column], 1), tf.stack([x, y], 1), tf.unstack(x, axis=1), tf.split(x, [1, -1], 1)
tf.concat([x, column], 0)
tf.split(x, 2)
tf.tile(x, [2, 1]), tf.repeat(x, [1, 0, 2], 0), tf.meshgrid(v, column[:, 0])
tf.pad(x, [[1, 0], [2, 1]], constant_values=3), tf.pad(x, [[1, 2], [0, 3]], "REFLECT")
tf.slice(x, [1, 1], [-1, 2]), tf.strided_slice(x, [0, 3], [3, 0], [2, -1])
tf.gather(x, ints % 3), tf.gather(x, labels, axis=1), tf.gather(x, ints % 4, batch_dims=1)
tf.gather(sequence, [[0], [3]], batch_dims=-1).numpy()
tf.gather(x, [3])
tf.gather(x, [-1])
tf.gather_nd(x, [[0, 1], [2, 3], [0, 1]]), tf.gather_nd(x, labels[:, None], batch_dims=1)
tf.nn.embedding_lookup(x, labels % 3), tf.nn.embedding_lookup(x, ints % 3, max_norm=1.5)
tf.nn.embedding_lookup([x, y], ints)
tf.boolean_mask(x, labels > 0), tf.where(x > 0), tf.where(x > 0, v, column)
tf.one_hot(labels, 3), tf.one_hot(ints, 2, 5, -1, 1)
tf.scatter_nd([[0], [4], [0]], x, [5, 4]), tf.tensor_scatter_nd_update(x, [[1]], [v])
tf.tensor_scatter_nd_add(x, [[1], [1]], y[:2]), tf.tensor_scatter_nd_sub(v, [[1]], v[:1])
tf.math.segment_sum(x, [0, 0, 2]), tf.math.unsorted_segment_sum(x, [1, -1, 1], 3)
tf.math.unsorted_segment_mean(x, [1, 0, 1], 3)
tf.cumsum(x, 1, True, True), tf.math.cumprod(x), tf.add_n([x, y, x]), tf.math.count_nonzero(ints)
tf.argmax(x), tf.argmin(x, 1), tf.argsort(x), tf.sort(x, 0, "DESCENDING"), tf.math.top_k(x, 2)
tf.unique(ints[1]), tf.searchsorted([0.0, 1.0, 2.0], [1.0, 5.0], "right")
tf.norm(x), tf.norm(x, 1, 1), tf.norm(x, np.inf, [0, 1]), tf.norm(v, 3), tf.nn.l2_normalize(x, 1)
tf.clip_by_value(x, -1, 1), tf.clip_by_norm(x, 1.5, [1]), tf.clip_by_global_norm([x, v], 2.0)
tf.nn.moments(image, [0, 1, 2]), tf.nn.batch_normalization(x, v, p, v, q, 1e-3)
tf.matmul(x, y, transpose_b=True), tf.matmul(sequence, tf.transpose(x)), tf.linalg.matvec(x, v)
tf.matmul(x, y)
tf.einsum("bti,ji->bjt", sequence, x), tf.einsum("ii", m), tf.tensordot(sequence, x, [[2], [1]])
tf.linalg.solve(m, x), tf.linalg.triangular_solve(m, x), tf.linalg.svd(x, compute_uv=False)
tf.linalg.inv(tf.zeros([2, 2]))
tf.linalg.band_part(x, 1, 0), tf.linalg.diag(v, k=1), tf.linalg.set_diag(x, column[:, 0])
tf.nn.conv2d(image, filters, 1, "VALID"), tf.nn.conv2d(image, filters, [2, 1], "SAME")
tf.nn.conv2d(image, filters, 1, [[0, 0], [1, 2], [0, 1], [0, 0]])
tf.nn.conv1d(sequence, filters[0], 2, "SAME")
tf.nn.conv2d_transpose(image[..., :2], filters, [2, 10, 12, 4], 2)
tf.nn.depthwise_conv2d(image, filters, [1, 1, 1, 1], "SAME")
tf.nn.max_pool(image, 2, 2, "SAME"), tf.nn.avg_pool(image, 3, 2, "SAME"), tf.nn.bias_add(image, v)
tf.nn.softmax(image, 1), tf.nn.gelu(x, approximate=True)
tf.nn.softmax_cross_entropy_with_logits(hot, x), tf.nn.sigmoid_cross_entropy_with_logits(p, x)
tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x)
tf.nn.sparse_softmax_cross_entropy_with_logits(labels + 1, x)
tf.nn.weighted_cross_entropy_with_logits(p, x, 3.0)
tf.math.real(tf.exp(tf.complex(x, y))), abs(tf.complex(x, y)), tf.math.angle(tf.complex(x, y))
tf.Variable([1, 2, 3]).scatter_nd_add([[0], [0]], [5, 5]).numpy()
tf.Variable([1, 2, 3])[1:].assign([7, 8]).numpy()
tf.Variable([1.0]).assign([1.0, 2.0])
tf.Variable(1).assign(2, read_value=False) is None
tf.nest.flatten(tf.ragged.constant([[1], [2, 3]]), expand_composites=True)
tf.sparse.to_dense(tf.sparse.from_dense(ints))
tf.sparse.to_dense(tf.SparseTensor([[0], [0]], [1, 2], [2]))
tf.strings.length(["żó"], "UTF8_CHAR"), tf.strings.split("a b  c"), tf.strings.to_number("1.5")
slope(tf.reduce_max, [1.0, 1.0]), slope(lambda z: tf.maximum(z, 1.0), 1.0), slope(tf.nn.relu, 0.0)
slope(tf.norm, [0.0, 0.0]), slope(tf.reduce_prod, [0.0, 2.0, 3.0], 2)
slope(tf.linalg.det, [[1.0, 2.0], [2.0, 4.0]])
tf.nn.conv2d(image[:, :1], filters, 1, "VALID").numpy()
slope(tf.sin, 0.5, 3), slope(tf.abs, 0.0)
""".strip().splitlines()

# Each is a difference that the manual lists, and must really differ.
DIFFERENCES = """
slope(tf.sigmoid, 20.0) > 0
tf.math.softsign(inf)
slope(tf.math.reduce_std, [1.0, 1.0])
slope(lambda z: tf.atan2(z, z), 0.0)
tf.norm([1e30, 1e30])
slope(lambda z: z**2.0, 0.0, 3)
slope(lambda z: tf.math.xdivy(z, 2.0), 0.0)
slope(tf.reduce_logsumexp, [-inf, -inf])
tf.nn.softmax([inf, 0.0])
tf.nn.gelu(-inf)
slope(tf.reduce_max, [1.0, nan])
tf.argmax([1.0, nan, 2.0])
tf.nn.softmax_cross_entropy_with_logits(hot * 2, x)
slope(lambda z: tf.where(z > 0, z**0.5, 0.0), 0.0)
tf.constant(300, tf.uint8)
tf.add(1, x)
tf.constant([x, y]).numpy()
tf.linalg.solve(m, tf.stack([x, y]))
losses.CategoricalCrossentropy()(hot, activations.sigmoid(x))
(lambda make: make((3,)) == make((3,)))(initializers.HeNormal())
""".strip().splitlines()
