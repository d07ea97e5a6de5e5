# SPDX-License-Identifier: Apache-2.0
"""The work that the runtime's benchmarks time, written once for each library.

Each function takes a library and returns a call of no arguments that does the work once.
"""

import time

import numpy as np

CHAIN_LINKS = 25  # Of four ops each.
LEARNING_RATE = 0.01
SMALL_MLP = ((64, 128, 10), 32)
LARGE_MLP = ((784, 512, 512, 10), 256)
TURN = 0.02  # Seconds: long enough to warm the caches that the others have emptied.
SAMPLE = 0.0002  # Short enough that some samples are not interrupted.


def vectors():
    return np.random.default_rng(0).uniform(0.5, 1.0, (3, 16)).astype(np.float32)


def mlp_data(widths, batch):
    """Parameters (a matrix and a bias for each layer), features and labels."""
    rng = np.random.default_rng(0)
    parameters = []
    for inputs, outputs in zip(widths, widths[1:]):
        parameters.append(rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32))
        parameters.append(np.zeros(outputs, np.float32))
    features = rng.normal(size=(batch, widths[0])).astype(np.float32)
    return parameters, features, rng.integers(widths[-1], size=batch)


def chain(library, x, a, b):
    for _ in range(CHAIN_LINKS):
        x = library.sin(library.tanh(x * a + b))
    return x


def logits(relu, parameters, x):
    for weights, bias in zip(parameters[:-2:2], parameters[1:-2:2]):
        x = relu(x @ weights + bias)
    return x @ parameters[-2] + parameters[-1]


def add(convert):
    x, y, _ = map(convert, vectors())
    return lambda: x + y


def numpy_chain():
    start, a, b = vectors()
    one = np.ones((), np.float32)

    def gradient():
        x, kept = start, []
        for _ in range(CHAIN_LINKS):
            kept.append(np.tanh(x * a + b))
            x = np.sin(kept[-1])
        grad = np.ones_like(x)
        for y in reversed(kept):
            grad = grad * np.cos(y) * (one - y * y) * a
        return grad

    return gradient


def numpy_mlp(widths, batch):
    parameters, features, labels = mlp_data(widths, batch)
    rows = np.arange(batch)

    def step():
        inputs = [features]
        for weights, bias in zip(parameters[:-2:2], parameters[1:-2:2]):
            inputs.append(np.maximum(inputs[-1] @ weights + bias, 0))
        scores = inputs[-1] @ parameters[-2] + parameters[-1]
        scores -= scores.max(axis=1, keepdims=True)
        grad = np.exp(scores)
        grad /= grad.sum(axis=1, keepdims=True)
        loss = -np.log(grad[rows, labels]).mean()
        grad[rows, labels] -= 1
        grad /= batch
        for layer in reversed(range(len(inputs))):
            of_weights, of_bias = inputs[layer].T @ grad, grad.sum(axis=0)
            if layer:
                grad = (grad @ parameters[2 * layer].T) * (inputs[layer] > 0)
            parameters[2 * layer] -= LEARNING_RATE * of_weights
            parameters[2 * layer + 1] -= LEARNING_RATE * of_bias
        return loss

    return step


def tf_chain(tf, wrap=lambda function: function):
    """For TensorFlow and tensorlet alike. `wrap` may be `tf.function`."""
    start, a, b = map(tf.constant, vectors())

    @wrap
    def gradient(x, a, b):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = chain(tf, x, a, b)
        return tape.gradient(y, x)

    return lambda: gradient(start, a, b)


def tf_mlp(tf, widths, batch, wrap=lambda function: function):
    parameters, features, labels = mlp_data(widths, batch)
    variables = list(map(tf.Variable, parameters))
    features, labels = tf.constant(features), tf.constant(labels)

    @wrap
    def step(x, y):
        with tf.GradientTape() as tape:
            scores = logits(tf.nn.relu, variables, x)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, scores))
        for variable, grad in zip(variables, tape.gradient(loss, variables)):
            variable.assign_sub(LEARNING_RATE * grad)
        return loss

    return lambda: step(features, labels)


def torch_chain(torch):
    start, a, b = map(torch.tensor, vectors())
    start.requires_grad_()
    ones = torch.ones(16)
    return lambda: torch.autograd.grad(chain(torch, start, a, b), start, ones)[0]


def torch_mlp(torch, widths, batch):
    parameters, features, labels = mlp_data(widths, batch)
    parameters = [torch.tensor(each, requires_grad=True) for each in parameters]
    features, labels = torch.tensor(features), torch.tensor(labels)

    def step():
        loss = torch.nn.functional.cross_entropy(logits(torch.relu, parameters, features), labels)
        grads = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            for parameter, grad in zip(parameters, grads):
                parameter -= LEARNING_RATE * grad
        return loss.detach()

    return step


def autograd_chain(autograd):
    start, a, b = vectors()
    gradient = autograd.elementwise_grad(lambda x: chain(autograd.numpy, x, a, b))
    return lambda: gradient(start)


def autograd_mlp(autograd, widths, batch):
    parameters, features, labels = mlp_data(widths, batch)
    anp, rows = autograd.numpy, np.arange(batch)

    @autograd.value_and_grad
    def loss_and_gradients(parameters):
        scores = logits(lambda x: anp.maximum(x, 0), parameters, features)
        scores = scores - anp.max(scores, axis=1, keepdims=True)
        return anp.mean(anp.log(anp.sum(anp.exp(scores), axis=1)) - scores[rows, labels])

    def step():
        loss, grads = loss_and_gradients(parameters)
        for parameter, grad in zip(parameters, grads):
            parameter -= LEARNING_RATE * grad
        return loss

    return step


def best_times(calls, seconds):
    """Each call's best time. They take turns, so that load falls on all alike."""
    best = dict.fromkeys(calls, float("inf"))
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for name, call in calls.items():
            end_of_turn = time.perf_counter() + TURN
            while (started := time.perf_counter()) < end_of_turn:
                repeats = max(1, int(SAMPLE / best[name]))
                for _ in range(repeats):
                    call()
                best[name] = min(best[name], (time.perf_counter() - started) / repeats)
    return best
