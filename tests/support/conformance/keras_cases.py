# SPDX-License-Identifier: Apache-2.0
"""Layers, losses, metrics, optimizers and initializers. `evaluate` defines the names."""

CASES = """
apply(layers.Dense(2), x)
apply(layers.Dense(2, "tanh", use_bias=False, name="fc-1"), sequence)
apply(layers.Dense(2), ints)
apply(layers.Dense(2, dtype="float64"), x)
apply(layers.Conv2D(3, 3), image)
apply(layers.Conv2D(3, (2, 3), 2, "same", activation="relu"), image)
apply(layers.Conv2D(3, 2, padding="SAME", dilation_rate=2, use_bias=False), image)
apply(layers.Conv2D(6, 1, groups=2), image)
apply(layers.Conv2D(2, 3, (2, 1), data_format="channels_first"), image)
apply(layers.Conv1D(3, 3, 2, "same"), sequence)
apply(layers.Conv1D(3, 2, dilation_rate=3), sequence)
layers.MaxPooling2D()(image)
layers.MaxPool2D((3, 2), 2, "same")(image)
layers.MaxPool2D(2, data_format="channels_first")(image)
layers.AveragePooling2D(2)(image)
layers.AvgPool2D(3, (1, 2), "same")(image)
layers.MaxPooling1D()(sequence)
layers.MaxPooling1D(2, data_format="channels_first")(sequence)
layers.AveragePooling1D(3, 2, "same")(sequence)
layers.GlobalAveragePooling2D()(image)
layers.GlobalMaxPooling2D(keepdims=True)(image)
layers.GlobalAvgPool2D("channels_first")(image)
layers.GlobalAveragePooling1D()(sequence)
layers.GlobalMaxPool1D()(sequence)
apply(layers.Embedding(6, 2), ints)
apply(layers.Embedding(6, 2), tf.cast(labels, tf.float32))
layers.Embedding(3, 4, weights=[np.arange(12.0).reshape(3, 4)])(labels % 3)
apply(layers.LayerNormalization(), sequence)
apply(layers.LayerNormalization([1, 3], 0.1, center=False), image)
apply(layers.LayerNormalization(1, scale=False), sequence)
apply(layers.BatchNormalization(), x)
apply(layers.BatchNormalization(momentum=0.5), image, training=True)
apply(layers.BatchNormalization(1, center=False), sequence, training=True)
apply(layers.BatchNormalization(scale=False, trainable=False), x, training=True)
layers.Lambda(lambda z, by: z**2 * by, arguments={"by": 3.0})(x)
layers.Lambda(lambda z, training: z * (2.0 if training else 1.0))(x, training=True)
layers.Lambda(lambda pair: pair[0] * pair[1])([x, y])
layers.Activation("softmax")(x)
layers.Activation(tf.sin)(x)
layers.ReLU()(x)
layers.ReLU(1.5, 0.1, 0.5)(x)
layers.ReLU(threshold=0.5)(x)
layers.LeakyReLU()(x)
layers.LeakyReLU(0.1)(x)
layers.Softmax(1)(sequence)
layers.Flatten()(image)
layers.Flatten()(v)
layers.Reshape([-1, 2])(sequence)
layers.Dropout(0.5)(x)
activations.elu(x, 0.5)
apply(Sequential([tf.keras.Input([4]), layers.Dense(3, "elu"), layers.Dense(1)]), x)
apply(Sequential([layers.Dense(3, input_shape=[1])]), v)
apply(Sequential([layers.Dense(3), Sequential([layers.BatchNormalization()])]), x, training=True)
Sequential([layers.Conv2D(2, 3, input_shape=(8, 8, 1)), layers.Flatten()]).output_shape[1:]
Sequential([layers.Dense(3, input_dim=5), layers.BatchNormalization()]).count_params()
losses.MeanSquaredError()(x, y)
losses.MeanSquaredError()(w, column)
losses.MeanSquaredError()(column, w)
losses.MeanSquaredError()(ints, y, w)
losses.MeanSquaredError("sum")(x, y, 0.5)
losses.MeanSquaredError("none")(x, y, w[:, None])
losses.MeanSquaredError("mean_with_sample_weight")(x, y, w)
losses.MeanSquaredError(dtype="float64")(v, v * v)
losses.MeanAbsoluteError()(x, y)
losses.Huber(0.7)(x, y, w)
losses.KLDivergence()(p, q)
losses.BinaryCrossentropy()(hot, p)
losses.BinaryCrossentropy(True, 0.2)(hot, x, w)
losses.BinaryCrossentropy(reduction="none", axis=0)(p, q)
losses.BinaryCrossentropy()(labels > 1, activations.sigmoid(column * 40))
losses.BinaryCrossentropy()(hot, tf.round(p))
losses.CategoricalCrossentropy()(hot, p)
losses.CategoricalCrossentropy(True, 0.1)(hot, x)
losses.CategoricalCrossentropy(True, axis=0)(tf.transpose(hot), tf.transpose(x))
losses.CategoricalCrossentropy()(hot, activations.softmax(x * 30))
losses.SparseCategoricalCrossentropy()(labels, p)
losses.SparseCategoricalCrossentropy(True)(labels[:, None], x, w)
losses.SparseCategoricalCrossentropy(True, 0)(labels, x)
losses.SparseCategoricalCrossentropy(True, -1, "sum")(labels - 1, x, w)
losses.SparseCategoricalCrossentropy(True, reduction="none")(ints[:2, :1] * [[1] * 7], sequence)
losses.SparseCategoricalCrossentropy(True)(labels, layers.Activation("softmax")(x))
losses.mse(x, y)
losses.MAE(ints, y)
losses.huber(x, y)
losses.binary_crossentropy(hot, x, from_logits=True)
losses.categorical_crossentropy(hot, p, label_smoothing=0.1)
losses.sparse_categorical_crossentropy(labels, p)
fed(metrics.Sum(), x)
fed(metrics.Sum(), x, w)
fed(metrics.Mean(), x)
fed(metrics.Mean(), labels, w)
fed(metrics.Mean(), x, w)
fed(metrics.Mean(), x, p)
metrics.Mean().result()
fed(metrics.Accuracy(), ints, ints % 3)
fed(metrics.BinaryAccuracy(), hot, p)
fed(metrics.BinaryAccuracy(threshold=0.0), labels % 2, column, w)
fed(metrics.CategoricalAccuracy(), hot, tf.stack([hot[0], x[1], hot[0]]))
fed(metrics.SparseCategoricalAccuracy(), labels, tf.stack([hot[0], x[1], hot[0]]), w)
fed(metrics.SparseCategoricalAccuracy(), labels[:, None], tf.stack([hot[0], x[1], hot[0]]))
fed(metrics.MeanSquaredError(), w, column)
fed(metrics.MeanAbsoluteError(), x, y, w)
fed(metrics.RootMeanSquaredError(), x, y)
fed(metrics.BinaryCrossentropy(from_logits=True), hot, x)
fed(metrics.CategoricalCrossentropy(), hot, p)
fed(metrics.SparseCategoricalCrossentropy(from_logits=True), labels, x)
steps(optimizers.SGD())
steps(optimizers.SGD(0.01, 0.9, True, clipvalue=5))
steps(optimizers.SGD(clipnorm=0.0))
steps(optimizers.SGD(weight_decay=0.5, global_clipnorm=2))
steps(optimizers.Adam(0.3, amsgrad=True, clipnorm=20))
steps(optimizers.AdamW(0.1))
steps(optimizers.AdamW(0.1, 0.5, 0.5))
steps(optimizers.RMSprop())
steps(optimizers.RMSprop(0.05, 0.8, 0.5, 1e-3, True))
steps(optimizers.Adam(schedules.ExponentialDecay(0.3, 2, 0.5)))
steps(optimizers.SGD(lambda: 0.02))
rates(schedules.ExponentialDecay(0.3, 4, 0.5))
rates(schedules.ExponentialDecay(0.3, 4, 0.5, staircase=True))
rates(schedules.InverseTimeDecay(0.3, 4, 0.5))
rates(schedules.InverseTimeDecay(0.3, 4, 0.5, True))
rates(schedules.PolynomialDecay(0.3, 8, 0.1, 2.0))
rates(schedules.PolynomialDecay(0.3, 4, cycle=True))
rates(schedules.CosineDecay(0.3, 8, 0.1))
rates(schedules.CosineDecay(0.1, 5, warmup_target=0.5, warmup_steps=4))
rates(schedules.PiecewiseConstantDecay([3, 8], [1.0, 0.5, 0.1]))
tf.keras.utils.to_categorical(np.array([[2], [0]])), tf.keras.utils.to_categorical([1.0], 3)
tf.keras.utils.to_categorical(labels, 5)
(tf.keras.utils.set_random_seed(3), np.random.rand(2))[1]
initializers.Constant(2)((2, 3))
initializers.Constant([1, 2, 3])((2, 3), "float64")
tf.constant_initializer([1.0, 2.0, 3.0, 4.0])([2, 2])
tf.zeros_initializer()([2], tf.int32)
initializers.Identity(2.0)((2, 3))
(lambda z: tf.matmul(z, z, transpose_a=True) + 1)(initializers.Orthogonal(2.0)((5, 3)))
(lambda make: make((3,)) == make((3,)))(initializers.HeNormal(seed=1))
spread(initializers.RandomUniform(1, 3))
spread(initializers.TruncatedNormal(1, 3))
spread(initializers.VarianceScaling(3, "fan_out", "untruncated_normal"))
spread(initializers.GlorotNormal(), (50_000,))
""".strip().splitlines()

CASES += [
    f"layers.Activation({name!r})(x * 4)"
    for name in [
        "elu",
        "exponential",
        "gelu",
        "leaky_relu",
        "linear",
        "log_softmax",
        "relu",
        "relu6",
        "selu",
        "sigmoid",
        "silu",
        "softplus",
        "softsign",
        "swish",
        "tanh",
    ]
]
CASES += [
    f"spread({name!r})"
    for name in [
        "glorot_normal",
        "glorot_uniform",
        "he_normal",
        "HeUniform",
        "lecun_normal",
        "lecun_uniform",
        "normal",
        "orthogonal",
        "random_normal",
        "truncated_normal",
        "uniform",
    ]
]
