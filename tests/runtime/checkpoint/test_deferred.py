# SPDX-License-Identifier: Apache-2.0
"""Restoring into objects that make their variables later."""

import collections
import contextlib
import copy
import gc
import random
import weakref

import pytest

import tensorlet as tf
from tensorlet.checkpoint import deferred, matching
from tensorlet.checkpoint.saved_tree import CheckpointMismatchError

layers, Checkpoint = tf.keras.layers, tf.train.Checkpoint
ONE = tf.ones([1, 1])


class Lazy(tf.Module):
    """Calls `make(self)` in its first call, which returns the variables that it has made."""

    def __init__(self, make):
        super().__init__()
        self.make, self.own, self.total = make, tf.Module(), None
        self.items, self.table, self.places = [], {}, [None, None]

    def __call__(self, _):
        if self.total is None:
            made = self.make(self)
            self.total = lambda: made
        return tf.add_n(self.total())


def variable():
    return tf.Variable(tf.random.normal([]))


def in_attribute(module):
    module.w = variable()
    return [module.w]


def in_submodule(module):
    module.own.w = variable()
    return [module.own.w]


def appended(module):
    for _ in range(11):
        module.items.append(variable())
    return module.items


def in_new_list(module):
    module.later = same = [variable()]
    same.append(variable())
    return same


def in_replaced_list(module):
    for _ in range(2):
        module.items = [*module.items, variable()]
    return module.items


def in_dict(module):
    module.table["a/b"] = variable()
    module.table["nested"] = {7: collections.deque()}
    module.table["nested"][7].append(variable())
    return [module.table["a/b"], module.table["nested"][7][0]]


def in_places(module):
    module.places[1] = variable()
    return module.places[1:]


def used_before_it_is_appended(module):
    module.items.append(variable().assign(tf.random.normal([])))
    return module.items


def in_appended_layer(module):
    module.items.append(layers.Dense(1))
    module.items[0](ONE)
    return [module.items[0].kernel]


def tied(module):
    module.items.append(variable())
    module.w = module.items[0]
    return [module.w]


class Closed(layers.Layer):
    def build(self, input_shape):
        factor = self.add_weight([1], "normal")
        self.held = [self.add_weight([1], "normal")]
        self.apply = lambda inputs: inputs * factor + self.held[0]

    def call(self, inputs):
        return self.apply(inputs)


class Net(tf.keras.Model):
    def __init__(self, *names):
        super().__init__()
        self.names = names
        for name in names:
            setattr(self, name, layers.Dense(1))

    def call(self, inputs):
        return sum(getattr(self, name)(inputs) for name in self.names)


def dense(count):
    return tf.keras.Sequential([layers.Dense(1) for _ in range(count)])


MAKERS = [in_attribute, in_submodule, appended, in_new_list, in_replaced_list, in_dict, in_places]
MAKERS += [used_before_it_is_appended, in_appended_layer, tied]
MODELS = {make.__name__: lambda make=make: Lazy(make) for make in MAKERS}


def partly_built():
    module = Lazy(appended)
    module.count = tf.Variable(0)
    return module


MODELS.update(partly_built=partly_built)
MODELS.update(closure=Closed, subclass=lambda: Net("a", "b"), sequential=lambda: dense(2))


@pytest.fixture(autouse=True)
def nothing_is_left_waiting():
    yield
    deferred._polled.clear()


def step(run):
    with tf.GradientTape() as tape:
        result = run.model(ONE)
    variables = tape.watched_variables()
    run.optimizer.apply(tape.gradient(result, variables), variables)
    return result.numpy().tolist()


@pytest.mark.parametrize("saved_again", [False, True], ids=["at once", "saved before it is built"])
@pytest.mark.parametrize("name", MODELS)
def test_training_resumes_wherever_a_late_variable_is_kept(tmp_path, name, saved_again):
    original, between, resumed = (
        Checkpoint(model=MODELS[name](), optimizer=tf.optimizers.Adam(0.1)) for _ in range(3)
    )
    step(original)
    path = original.write(tmp_path / "c")
    if saved_again:
        between.restore(path)
        between.write(path)
    status = resumed.restore(path)
    assert [step(resumed), step(resumed)] == [step(original), step(original)]
    status.assert_consumed()


def saved(tmp_path, model):
    model(ONE)
    return Checkpoint(model=model).write(tmp_path / "c")


@pytest.mark.parametrize("name", ["appended", "closure", "sequential"])
def test_a_first_call_that_is_traced_has_the_saved_values(tmp_path, name):
    original, model = MODELS[name](), MODELS[name]()
    Checkpoint(model=model).restore(saved(tmp_path, original))
    assert tf.function(model)(ONE) == original(ONE)


class Growing(layers.Layer):
    def __init__(self, count):
        super().__init__()
        self.count, self.items = count, []

    def build(self, input_shape):
        self.items.extend(tf.Variable(1.0) for _ in range(self.count))

    def call(self, inputs):
        return inputs


@pytest.mark.parametrize(
    ("make", "make_other", "message"),
    [
        (lambda: dense(1), lambda: dense(2), "steps/1/kernel is not in"),
        (lambda: dense(2), lambda: dense(1), "steps/1/bias is only in"),
        (lambda: Net("a"), lambda: Net("b"), "b/kernel is not in"),
        (lambda: Net("a", "b"), lambda: Net("a"), "b/bias is only in"),
        (lambda: layers.Dense(1), lambda: layers.Dense(1, use_bias=False), "bias is only in"),
        (lambda: layers.Dense(1, use_bias=False), lambda: layers.Dense(1), "bias is not in"),
        (lambda: layers.Dense(1), lambda: layers.Dense(2), "was saved as"),
        (lambda: Growing(2), lambda: Growing(3), "items/2 is not in"),
        (lambda: Growing(3), lambda: Growing(2), "items/2 is only in"),
        (lambda: Lazy(appended), lambda: Lazy(in_attribute), "w is not in"),
    ],
)
def test_a_late_mismatch_is_refused_unless_it_is_allowed(tmp_path, make, make_other, message):
    path = saved(tmp_path, make())

    def restore_and_call(**options):
        model = make_other()
        status = Checkpoint(model=model).restore(path, **options)
        model(ONE)
        return status

    with pytest.raises(ValueError, match=message):
        restore_and_call()
    if message != "was saved as":
        with pytest.raises(AssertionError, match=r"unused values|no values"):
            restore_and_call(allow_partial=True).assert_consumed()


def test_a_model_that_was_saved_before_it_was_built_starts_afresh(tmp_path):
    path, model = Checkpoint(model=dense(2)).write(tmp_path / "c"), dense(2)
    status = Checkpoint(model=model).restore(path)
    assert model(ONE).shape == (1, 1)
    with pytest.raises(AssertionError, match="no values for model/steps/0"):
        status.assert_existing_objects_matched()


def test_a_new_head_after_a_restore_is_only_noticed_by_the_status(tmp_path):
    model = Net("a")
    status = Checkpoint(model=model).restore(saved(tmp_path, Net("a")))
    model(ONE)
    status.assert_consumed()
    model.head = layers.Dense(1)
    model.head(ONE)
    with pytest.raises(AssertionError, match="model/head/bias"):
        status.assert_existing_objects_matched()


def test_objects_that_are_attached_to_a_checkpoint_later_are_restored(tmp_path):
    original = Checkpoint(model=dense(1), optimizer=tf.optimizers.Adam(0.1), listed=[variable()])
    step(original)
    resumed = Checkpoint()
    status = resumed.restore(original.write(tmp_path / "c"))
    resumed.optimizer, resumed.model, resumed.listed = tf.optimizers.Adam(), dense(1), []
    resumed.listed.append(tf.Variable(0.0))
    assert resumed.listed[0] == original.listed[0]
    assert [step(resumed), step(resumed)] == [step(original), step(original)]
    status.assert_consumed()


def test_a_model_that_is_never_built_can_be_freed(tmp_path):
    model = Growing(2)
    Checkpoint(model=model).restore(saved(tmp_path, Growing(2)))
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def grow(objects, moves, values):
    """Each move adds a new object, or a second path to an earlier one, below an earlier one."""
    makers = {"module": tf.Module, "list": list, "dict": dict}
    for kind, parent, tied in moves:
        if kind == "tie":
            item = objects[tied]
        else:
            item = makers[kind]() if kind in makers else tf.Variable(values.random())
        holder, name = objects[parent], f"a{len(objects)}"
        if isinstance(holder, list):
            holder.append(item)
        elif isinstance(holder, dict):
            holder[name] = item
        else:
            setattr(holder if isinstance(holder, tf.Module) else objects[0], name, item)
        objects.append(item)
    return [float(each) for each in objects if isinstance(each, tf.Variable)]


@pytest.mark.parametrize("allow_partial", [False, True])
def test_a_restore_at_any_moment_of_a_random_build_is_right_or_refused(tmp_path, allow_partial):
    rng, restored = random.Random(0), 0
    kinds = ["variable"] * 3 + ["module", "list", "dict", "tie"]
    for _ in range(60):
        moves = [(rng.choice(kinds), rng.randint(0, n), rng.randint(0, n)) for n in range(10)]
        original, resumed, moment = [tf.Module()], [tf.Module()], rng.randrange(10)
        expected = grow(original, moves, rng)
        grow(resumed, moves[:moment], rng)
        path = Checkpoint(model=original[0]).write(tmp_path / "c")
        with contextlib.suppress(CheckpointMismatchError):
            Checkpoint(model=resumed[0]).restore(path, allow_partial=allow_partial)
            assert grow(resumed, moves[moment:], rng) == expected
            restored += 1
    assert restored == 60 if allow_partial else restored > 15


def test_the_last_restore_wins_also_in_a_copy(tmp_path):
    model, originals = Closed(), [Closed(), Closed()]
    for original in originals:
        Checkpoint(model=model).restore(saved(tmp_path, original))
    assert copy.deepcopy(model)(ONE) == model(ONE) == originals[1](ONE)


@pytest.mark.parametrize("make", [dense, Growing])
def test_the_work_grows_with_the_model_and_no_faster(tmp_path, monkeypatch, make):
    visits = collections.Counter()

    def counted(function):
        return lambda *arguments: visits.update([size]) or function(*arguments)

    monkeypatch.setattr(matching, "children", counted(matching.children))
    monkeypatch.setattr(deferred, "descend", counted(deferred.descend))
    for size in (15, 60):
        model = make(size)
        status = Checkpoint(model=model).restore(saved(tmp_path, make(size)))
        model(ONE)
        status.assert_consumed()
    assert 0 < visits[60] <= 4.5 * visits[15]
