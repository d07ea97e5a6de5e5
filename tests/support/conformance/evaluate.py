# SPDX-License-Identifier: Apache-2.0
"""Evaluates one expression with one library, for its value and its gradients."""

import warnings

import numpy as np


def _inputs():
    def wave(phase, *shape):  # Unlike a random generator's, these are the same under any numpy.
        return np.sin(np.arange(np.prod(shape)).reshape(shape) ** 1.3 * 1.7 + phase)

    floats = {
        "x": 2 * wave(1, 3, 4),
        "y": 2 * wave(2, 3, 4),
        "p": 0.5 + 0.4 * wave(3, 3, 4),
        "q": 0.5 + 0.4 * wave(4, 3, 4),
        "v": wave(5, 4),
        "w": 1 + 0.5 * wave(6, 3),
        "column": wave(7, 3, 1),
        "m": wave(8, 3, 3) @ wave(8, 3, 3).T + np.eye(3),
        "sequence": wave(9, 2, 7, 4),
        "image": wave(10, 2, 5, 6, 4),
        "filters": wave(11, 2, 3, 4, 2),
    }
    return {
        **{name: value.astype(np.float32) for name, value in floats.items()},
        "labels": np.array([2, 0, 3], np.int32),
        "ints": np.array([[3, 1, 0, 2], [1, 1, 4, 0], [2, 5, 3, 1]], np.int32),
        "hot": np.eye(4, dtype=np.float32)[[2, 0, 3]],
    }


INPUTS = _inputs()
_CONSTANT = {"labels", "ints", "hot", "w"}  # No gradient is taken for labels and sample weights.


def _pattern(shape, phase=0.0):
    return np.cos(np.arange(np.prod(shape, dtype=int)) * 0.9 + phase).reshape(shape)


class _Helpers:
    """The functions that an expression can call, besides those of the library."""

    def __init__(self, tf):
        self._tf, self.weights = tf, []

    def apply(self, layer, inputs, **options):
        """A layer's output under fixed weights, and its weights afterwards."""
        layer(inputs)
        shapes = [tuple(weight.shape) for weight in layer.weights]
        layer.set_weights([0.6 + 0.5 * _pattern(shape, i) for i, shape in enumerate(shapes)])
        self.weights += layer.trainable_weights
        return layer(inputs, **options), layer.get_weights()

    def steps(self, optimizer):
        """Where five steps down two functions end."""
        tf = self._tf
        variables = [tf.Variable([1.0, -2.0]), tf.Variable([[0.5]])]
        for _ in range(5):
            optimizer.apply_gradients([(4 * each**3, each) for each in variables])
        return [each.numpy() for each in variables]

    def rates(self, schedule):
        return np.array([float(schedule(step)) for step in (0, 1, 3, 4, 5, 8, 9, 30)])

    def fed(self, metric, *batch):
        """A metric's result after a reset, then for a batch and its first example."""
        metric.update_state(*batch)
        metric.reset_state()
        metric.update_state(*batch)
        return metric(*[each[:1] for each in batch]).numpy()

    def spread(self, initializer, shape=(3, 3, 64, 128)):
        """Three statistics of a large draw, which tell its centre, width and form."""
        values = np.asarray(self._tf.keras.initializers.get(initializer)(shape), float)
        centred = values - values.mean()
        return np.array([values.mean() + values.std(), values.std(), abs(centred).mean()])

    def slope(self, function, at, order=1):
        tf, at = self._tf, self._tf.constant(at)

        def derivative(order):
            if not order:
                return function(at)
            with tf.GradientTape() as tape:
                tape.watch(at)
                result = derivative(order - 1)
            return tape.gradient(result, at, unconnected_gradients="zero")

        return derivative(order).numpy()


def evaluate(tf, expression):
    """Returns the result's arrays, then its gradient for each input and weight that it uses."""
    code, helpers = compile(expression, "<case>", "eval"), _Helpers(tf)
    inputs = {name: tf.constant(value) for name, value in INPUTS.items() if name in code.co_names}
    sources = [tensor for name, tensor in inputs.items() if name not in _CONSTANT]
    keras = ("layers", "losses", "metrics", "optimizers", "initializers", "activations")
    names = {"tf": tf, "np": np, "inf": np.inf, "nan": np.nan, **inputs}
    names.update({name: getattr(tf.keras, name) for name in keras})
    names.update({name: getattr(helpers, name) for name in vars(_Helpers) if name[0] != "_"})
    names.update(schedules=tf.keras.optimizers.schedules, Sequential=tf.keras.Sequential)
    with warnings.catch_warnings(), tf.GradientTape() as tape:
        warnings.simplefilter("ignore")
        tape.watch(sources)
        results = tf.nest.flatten(eval(code, names))
        floats = [each for each in results if tf.is_tensor(each) and each.dtype.is_floating]
        targets = [each * _pattern(tuple(each.shape)) for each in floats]
    sources += helpers.weights
    if targets and sources:
        gradients = tape.gradient(targets, sources)
        results += [
            tf.zeros_like(x) if g is None else tf.convert_to_tensor(g)
            for x, g in zip(sources, gradients)
        ]
    return [np.asarray(each) for each in results]


def tolerance(expression):
    """The relative one. The statistics of random draws agree only roughly."""
    return 0.03 if expression.startswith("spread") else 2e-4


def digest(arrays):
    """Sums up each array by its dtype, its shape, and its distance from a fixed pattern."""
    rows = []
    for array in arrays:
        distance = np.sqrt(np.sum((array - _pattern(array.shape) * np.max(abs(array)) / 2) ** 2))
        rows.append([f"{array.dtype}{list(array.shape)}", float(f"{distance:.6g}")])
    return rows
