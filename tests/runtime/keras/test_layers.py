# SPDX-License-Identifier: Apache-2.0
"""How layers build, train and freeze. What they compute is in test_against_tensorflow.py."""

import numpy as np
import pytest

import tensorlet as tf

keras, layers = tf.keras, tf.keras.layers
ONES = tf.ones([2, 50])
pytestmark = pytest.mark.usefixtures("seeded")


class Mode(layers.Layer):
    """Multiplies by 1 in training, by 2 outside it, and by 3 if it was not told."""

    def call(self, inputs, training="default"):
        return inputs * {True: 1.0, False: 2.0, None: 3.0, "default": 3.0}[training]


def around(call, inner=Mode):
    model = type("Around", (keras.Model,), {"call": call})()
    model.inner = inner()
    return model


CALLS = {
    "no parameter": lambda self, x: self.inner(x),
    "unused parameter": lambda self, x, training=False: self.inner(x),
    "passed on": lambda self, x, training=None: self.inner(x, training=training),
    "keywords": lambda self, x, **options: self.inner(x, **options),
    "inside a function": tf.function(lambda self, x: self.inner(x)),
    "inside a Lambda": lambda self, x: layers.Lambda(self.inner)(x),
}


@pytest.mark.parametrize("wrap", [lambda model: model, tf.function], ids=["eager", "traced"])
@pytest.mark.parametrize("name", CALLS)
def test_training_reaches_every_nested_layer(name, wrap):
    model = wrap(keras.Sequential([around(CALLS[name])]))
    modes = [{"training": True}, {"training": False}, {}, {"training": True}]
    assert [float(model(ONES, **mode)[0, 0]) for mode in modes] == [1, 2, 3, 1]


def test_a_mode_of_its_own_holds_for_one_sublayer_only():
    model = around(lambda self, x, training: self.inner(x, False) * 10 + self.inner(x))
    assert model(ONES, True)[0, 0] == 21
    with pytest.raises(ZeroDivisionError):
        around(lambda self, x: 1 / 0)(ONES, training=True)
    assert Mode()(ONES)[0, 0] == 3


def test_the_mode_may_be_a_tensor():
    model = keras.Sequential([layers.Dropout(0.5), layers.BatchNormalization()])
    call = tf.function(lambda training: model(ONES, training=training))
    assert np.allclose(call(tf.constant(False)), 1, atol=1e-3)
    assert not np.any(model.layers[1].moving_mean)
    assert np.any(call(tf.constant(True)) < 0)
    assert np.any(model.layers[1].moving_mean)


def test_control_flow_in_call_is_converted():
    class Absolute(layers.Layer):
        def call(self, inputs):
            if tf.reduce_sum(inputs) < 0:
                inputs = -inputs
            return inputs

    assert tf.function(keras.Sequential([Absolute()]))(-ONES)[0, 0] == 1


def test_freezing_reaches_every_layer_and_can_be_undone_in_part():
    base = keras.Sequential([layers.Dense(2), keras.Sequential([layers.BatchNormalization()])])
    model, holder = keras.Sequential([base, layers.Dense(1)]), tf.Module()
    holder.model, norm = model, base.layers[1].layers[0]
    base.trainable = False
    model(ONES, training=True)
    assert not any([norm.trainable, norm.gamma.trainable, np.any(norm.moving_mean)])
    assert [len(each.trainable_variables) for each in (base, model, holder)] == [0, 2, 2]
    base.layers[0].trainable = True
    assert [len(each.trainable_variables) for each in (base, model, holder)] == [0, 4, 4]
    model.trainable = True
    assert (len(model.trainable_weights), len(model.non_trainable_weights)) == (6, 2)


def test_a_frozen_weight_keeps_its_place_and_its_gradient():
    layer = layers.Dense(1, trainable=False)
    with tf.GradientTape() as tape:
        result = layer(ONES)
    assert tape.gradient(result, layer.bias) == 2
    layer.bias.trainable = True
    assert [weight.name for weight in layer.weights] == ["kernel", "bias"]


def test_sublayers_in_a_dict_keep_the_order_in_which_they_were_added():
    model = keras.Model()
    model.heads = {"z": layers.Dense(1), "a": layers.Dense(2)}
    assert model.layers == [model.heads["z"], model.heads["a"]]


def test_build_can_ask_for_the_shape_of_each_input():
    class Pair(layers.Layer):
        def build(self, y_shape, x_shape):
            self.shapes = x_shape, y_shape

        def call(self, x, y):
            return x

    layer = Pair()
    layer(ONES, y=ONES[0])
    assert layer.shapes == ((2, 50), (50,))
    assert layers.Conv1D(2, 3).compute_output_shape((None, 9, 4)) == (None, 7, 2)


def test_a_layer_that_starts_frozen_freezes_what_is_put_into_it():
    frozen = keras.Sequential([layers.BatchNormalization()], trainable=False)
    model = keras.Sequential([frozen])
    model(ONES, training=True)
    assert (model.trainable_weights, np.any(frozen.layers[0].moving_mean)) == ([], False)


class Scale(layers.Layer):
    fails = False

    def build(self, input_shape):
        factor = self.add_weight(input_shape[-1:], "ones")
        self.apply = lambda inputs: inputs * factor
        if self.fails:
            raise RuntimeError("halfway")

    def call(self, inputs):
        return self.apply(inputs)


class Shifted(Scale):
    def build(self, input_shape):
        self.count = self.add_weight(dtype="int32", trainable=False, name="count")
        super().build(input_shape)
        self.shift = self.add_weight([], "zeros", name="shift")


def test_a_layer_is_built_once_whoever_builds_it():
    layer = Shifted()
    layer.build((None, 50))
    assert [weight.name for weight in layer.weights] == ["variable", "shift", "count"]
    layer.set_weights([np.full(50, 7.0), 0, 0])
    layer.build((8, 50))
    assert layer(ONES)[0, 0] == 7
    with pytest.raises(ValueError, match="was built for shape"):
        layer.build((None, 3))


def test_a_failed_build_or_a_replaced_weight_leaves_no_weight_behind():
    layer = Shifted()
    layer.fails = True
    with pytest.raises(RuntimeError, match="halfway"):
        layer(ONES)
    layer.fails = False
    layer(ONES)
    layer.shift = tf.Variable(1.0)
    assert len(layer.weights) == 3


@pytest.mark.parametrize(
    "make",
    [
        lambda: keras.Sequential([keras.Input([None, 3]), layers.Conv1D(2, 5)]),
        lambda: keras.Sequential([layers.InputLayer(input_shape=[9, 3]), layers.Conv1D(2, 5)]),
        lambda: keras.Sequential([keras.Sequential([layers.Conv1D(2, 5, input_shape=[9, 3])])]),
        lambda: (model := keras.Sequential([layers.Conv1D(2, 5)]), model.build((None, 9, 3)))[0],
    ],
)
def test_a_model_that_knows_its_input_has_its_weights_at_once(make):
    model = make()
    kernel, _ = model.get_weights()
    assert model(np.ones((1, 9, 3))).shape == (1, 5, 2)
    np.testing.assert_array_equal(model.weights[0], kernel, strict=True)
    with pytest.raises(ValueError, match=r"shape|channels"):
        model(np.ones((1, 9, 6)))


def test_an_embedding_gets_its_integers_exactly():
    table = layers.Embedding(2050, 1, weights=np.arange(2050.0)[:, None])
    assert keras.Sequential([keras.Input([], dtype="float16"), table])([2049]) == 2049


def test_set_weights_changes_nothing_unless_all_fit():
    layer = layers.Dense(1, kernel_initializer="zeros")
    with pytest.raises(ValueError, match="build it first"):
        layer.set_weights([[[1]], [1]])
    layer(tf.ones([1, 1]))
    with pytest.raises(ValueError, match="cannot take shape"):
        layer.set_weights([[[1]], [1, 2]])
    assert not np.any(layer.kernel)


def test_a_model_lists_its_layers_and_not_its_metrics_weights():
    model = around(CALLS["no parameter"], lambda: layers.Dense(2, name="fc-1"))
    model.mean, lines = keras.metrics.Mean(), []
    model(x=ONES)
    model.summary(print_fn=lines.append)
    assert lines[0].split() == ["fc-1", "(Dense)", "102"]
    assert (model.layers, len(model.weights)) == ([model.get_layer("fc-1")], 2)
    assert model.metrics == [model.mean]


def test_a_container_that_call_writes_to_is_the_callers_own():
    cache = {"seen": ONES}
    around(lambda self, x, cache: cache.update(last=x))(ONES, cache=cache)
    assert list(cache) == ["seen", "last"]


def test_keras_has_tensorlets_version():
    assert keras.__version__ == tf.__version__


def test_floatx_sets_the_dtype_of_all_that_is_made_afterwards():
    keras.backend.set_floatx("float64")
    try:
        made = layers.Dense(1), keras.losses.Huber(), keras.metrics.Mean(), tf.optimizers.SGD()
    finally:
        keras.backend.set_floatx("float32")
    layer, loss, metric, optimizer = made
    results = layer(ONES), loss(ONES, ONES), metric(ONES), optimizer.learning_rate
    assert {each.dtype for each in results} == {tf.float64}


@pytest.mark.parametrize(
    ("ask", "advice"),
    [
        (lambda: keras.Sequential().fit, "tf.GradientTape"),
        (lambda: keras.Model().save_weights, "tf.train.Checkpoint"),
        (lambda: layers.Dense(1)(keras.Input([2])), "subclass Model"),
        (lambda: keras.Model(inputs=ONES, outputs=ONES), "subclass Model"),
        (lambda: layers.Dense(1, kernel_regularizer="l2"), "penalty"),
        (lambda: layers.Dense(1, lora_rank=2), "lora_rank of Dense"),
        (lambda: layers.Dense(1, "mish"), "relu"),
        (lambda: layers.Embedding(2, 2, mask_zero=True), "masks"),
        (lambda: layers.Conv1D(2, 2, padding="causal"), "tf.pad"),
        (lambda: layers.LSTM, "tf.keras.layers.LSTM"),
        (lambda: tf.saved_model, "tf.train.Checkpoint"),
        (lambda: tf.nn.conv3d, "tf.nn.conv3d"),
    ],
)
def test_what_is_left_out_says_so(ask, advice):
    kinds = (AttributeError, NotImplementedError, TypeError, ValueError)
    with pytest.raises(kinds, match="tensorlet leaves out") as refusal:
        ask()
    assert advice in str(refusal.value)
