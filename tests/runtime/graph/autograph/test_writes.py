# SPDX-License-Identifier: Apache-2.0
"""Whatever Python state a staged block changes, and however, the change is carried or refused."""

import collections
import contextlib
import copy
import dataclasses
import functools
import heapq
import logging
import operator
from types import SimpleNamespace

import numpy as np
import pytest

import tensorlet as tf
from support.graphs import assert_traces_like_eager, marked_line

CARRIED, REFUSED = [], []


def carried(function):
    CARRIED.append(function)


def refused(why):
    return lambda function: REFUSED.append(pytest.param(function, why, id=function.__name__))


class Counter:
    step = 1

    def __init__(self):
        self.count, self.parts = 0, {"sum": [0.0]}

    def bump(self):
        self.count += self.step

    def __iadd__(self, amount):
        self.parts["sum"][0] += amount
        return self

    def __enter__(self):
        self.count += 10

    def __exit__(self, *exception):
        self.count += 100

    @property
    def doubled(self):
        return self.count * 2

    @doubled.setter
    def doubled(self, value):
        self.count = value // 2

    def ticks(self):
        self.count += 1
        yield

    @contextlib.contextmanager
    def scope(self):
        self.count += 1
        yield


class Slotted:
    __slots__ = ("__value",)

    def __init__(self, value):
        self.__value = value if value > 0 else -value

    def add(self, amount):
        self.__value += amount
        return self.__value


@dataclasses.dataclass
class Record:
    total: float = 0.0
    log: list = dataclasses.field(default_factory=list)


@carried
def through_an_inner_loops_variable(x):
    cells = [SimpleNamespace(state=0.0), SimpleNamespace(state=1.0)]
    for _ in tf.range(x):
        for cell in cells:
            cell.state = cell.state * 2 + x
    return cells[0].state, cells[1].state


@carried
def nested_items(x):
    table = {"a": [[0, 1], [2, 3]], "size": 2}
    for _ in tf.range(x):
        for key in ["a"]:
            for row in range(table["size"]):
                table[key][row][0] += 1
    return table["a"]


@carried
def a_called_method(x):
    counter = Counter()
    for i in tf.range(3.0):
        if i < x:
            counter.bump()
    return counter.count


@carried
def a_method_that_an_expression_may_skip(x):
    counter = Counter()
    bump = lambda: counter.bump() or True  # noqa: E731
    return x > 0 and bump(), bump() if x > 1 else False, counter.count


@carried
def operators_properties_and_context_managers(x):
    counter = Counter()
    alias = counter
    if x > 0:
        counter += x
    if x > 1:
        counter.doubled = 14
    for _ in tf.range(x):
        with counter, counter.scope():
            list(counter.ticks())
    return alias.count, alias.parts


@carried
def an_attribute_that_starts_as_the_classes(x):
    counter = Counter()
    if x > 0:
        counter.step = 5
    for _ in tf.range(x):
        counter.step += 1
    counter.bump()
    return counter.count


@carried
def slots_private_names_and_constructors(x):
    box = Slotted(x)
    for _ in tf.range(x):
        box.add(Slotted(-x).add(1))
    return box.add(0)


@carried
def library_functions(x):
    box, pair, table = SimpleNamespace(a=0), [1, 2], {"a": 0}
    window = collections.deque([0.0, 0.0], maxlen=2)
    for i in tf.range(x):
        setattr(box, "a", box.a + 1)  # noqa: B010
        pair.reverse()
        functools.partial(operator.setitem, table)("a", table["a"] + 2)
        window.append(i)
    if x > 1:
        table.update(a=-1)
    return box.a, pair, table, list(window)


@carried
def a_closure_of_another_function(x):
    def make():
        count = 0

        def bump():
            nonlocal count
            count += 1
            return count

        return bump

    bump = make()
    for _ in tf.range(x):
        bump()
        make()()
    return bump()


@carried
def a_shift_register(x):
    state = SimpleNamespace(a=0, b=0, c=0)
    for _ in tf.range(x):
        state.c, state.b, state.a = state.b, state.a, state.a + 1
    return state.a, state.b, state.c


def _scratch(x, **options):
    first, *rest = [x, x, x]
    record, sizes = Record(), [0] * 2
    for part in (rest, record.log, sizes, tf.unstack([x]), copy.deepcopy({"a": []})["a"], sizes[:]):
        part.append(options.pop("scale", first))
    array = np.zeros(2) + 1
    array[0] = 2
    return tf.add_n(rest + record.log) + next(iter(sizes)) + array.sum()


@carried
def objects_made_in_the_block_are_its_own(x):
    total = x
    for _ in tf.range(x):
        logging.getLogger(f"{__name__}.unused").debug("tracing")
        if total > 1:
            total += _scratch(x, scale=x)
    return total


@carried
def a_container_that_both_paths_return(x):
    table = {"a": 0}
    if x > 0:
        table["a"] = 1
        return table
    table["a"] = 2
    return table


@carried
def a_list_that_one_path_changes_and_the_other_replaces(x):
    box = SimpleNamespace(pair=[x, -x])
    if x > 1:
        box.pair.reverse()
    else:
        box.pair = [x + 1, x + 2]
    return box.pair


@carried
def a_list_that_is_replaced_and_then_changed(x):
    box = SimpleNamespace(pair=[x, -x])
    if x > 1:
        box.pair = [x + 1, x + 2]
    for _ in tf.range(x):
        box.pair[0] += 1
    return box.pair


@carried
def an_inner_list_stays_the_same_object(x):
    table = {"rows": [0, 0], "count": 0, "last": [0]}
    rows = table["rows"]
    if x > 1:
        table["rows"][0], table["count"], table["last"] = 1, 1, [1]
    rows[1] = table["last"][0] = 7
    return table


@carried
def getters_and_subscripts(x):
    class Source:
        count = 0

        @property
        def next(self):
            self.count += 1
            return self.count if x > 1 else 0

        def __getitem__(self, step):
            self.count += step

    source, total = Source(), 0
    for _ in tf.range(x):
        total += source.next
        source[10]
    return total, source.count


@carried
def an_object_and_its_dict(x):
    box = SimpleNamespace(a=1)
    for _ in tf.range(x):
        box.a *= 2
        vars(box)["a"] += 3
    if x > 1:
        box.a += 1
        box.__dict__.update(a=box.a * 2)
    if x > 2:
        object.__setattr__(box, "a", 0)
    return box.a


@carried
def pythons_own_arithmetic(x):
    flag, number = False, 1
    if x > 1:
        flag, number = True, -7
    print(f"{number} may be shown")
    return (
        flag + flag,
        number << 3,
        ~number,
        abs(number),
        number // 2,
        7 % number,
        type(flag) is bool,
    )


@carried
def a_key_that_both_paths_add(x):
    table = {}
    if x > 0:
        table["sign"] = 1
    else:
        table["sign"] = -1
    return table


@carried
def an_attribute_that_nothing_reads(x):
    layer = SimpleNamespace(last=None)
    for i in tf.range(x):
        layer.last = layer.scores = i
    if x > 0:
        layer.extra = [x, x * 2]
    return x


@carried
def none_after_a_loop_that_may_not_run(x):
    last, box = None, SimpleNamespace(seen=None)
    for i in tf.range(x):
        last, box.seen = (i, i), True
    return last is None, box.seen is None


@carried
def identity_and_membership(x):
    flag, phase = False, 0
    if x > 0:
        flag, phase = not flag, 1
    tests = flag is True, flag is not False, (not x) is True, phase is None, isinstance(phase, int)
    return tests, phase in (1, 2), phase not in {0: "a"}, 1 in [phase], x in [1.0, 5.0]


@carried
def an_integer_that_becomes_a_tensor_wraps_as_one(_):
    code = 7
    for i in tf.range(20):
        code = code * 31 + i
    return code


@pytest.mark.parametrize("function", CARRIED)
def test_a_change_is_carried(function):
    assert_traces_like_eager(function, 0.0, 1.0, 2.0, 5.0)


def _log(record, value):
    record.log.append(value)  # here


def test_a_refused_write_is_cited_where_it_is_made():
    @tf.function
    def collect(x):
        record = Record()
        for i in tf.range(x):
            _log(record, i)

    with pytest.raises(ValueError, match=r"`record\.log` is changed by a loop") as raised:
        collect(tf.constant(2))
    assert marked_line(_log) in str(raised.value)


@refused("is a list")
def pushes_on_a_heap(x):
    heap = []
    if x > 0:  # here
        heapq.heappush(heap, 1)
    return len(heap)


@refused("`seen` is changed by a loop")
def grows_a_set_in_place(x):
    seen = alias = set()
    for _ in tf.range(x):  # here
        seen |= {1}
    return len(alias)


@refused("numpy array")
def writes_through_a_view(x):
    array = np.zeros((2, 2))
    if x > 0:  # here
        row = array[0]
        row += 1
    return array


@refused("is changed by a loop")
def shuffles_an_array(x):
    array = np.arange(50)
    for _ in tf.range(x):  # here
        np.random.default_rng(0).shuffle(array)
    return array


@refused("how far this list_iterator advances")
def advances_an_iterator(x):
    items = iter([1.0, 2.0])
    if x > 0:
        x += next(items)  # here
    return x + next(items)


@refused("how far this list_iterator advances")
def reads_on_after_a_break(x):
    items = iter([1.0, 2.0, 3.0])
    for item in items:
        if x < item:
            break
    return sum(items)  # here


@refused("decides which list `chosen` is")
def writes_through_a_chosen_alias(x):
    first, second = [1], [2]
    chosen = second
    if x > 0:  # here
        chosen = first
    chosen[0] = 5
    return first


@refused("decides which list")
def writes_to_an_original_of_a_chosen_alias(x):
    first = [1]
    chosen = first if x > 0 else [2]  # here
    first[0] = 5
    return chosen


@refused("decides which list")
def writes_through_a_nested_chosen_alias(x):
    first, table = [1], {"chosen": [2]}
    if x > 0:  # here
        table["chosen"] = first
    table["chosen"][0] = 5
    return first


@refused("decides which list")
def writes_to_lists_that_a_loop_swaps(x):
    first, second = [1], [2]
    alias = first
    for _ in tf.range(x):  # here
        first, second = second, first
        first[0] += 1
    return alias


@refused("order of the keys of `table`")
def reorders_a_dict(x):
    table = {"a": 1, "b": 2}
    if x > 0:  # here
        table["a"] = table.pop("a")
    return list(table.values())


@refused("defaultdict")
def reads_a_missing_key(x):
    table = collections.defaultdict(int)
    if x > 0:  # here
        x += table["a"]
    return len(table)


@refused("is not known while tracing")
def formats_a_staged_number_into_a_key(x):
    return {"layer0": 1}.get(f"layer{1 if x > 0 else 0}", 0)  # here


@refused("decides which list")
def writes_to_a_new_list_that_has_two_names(x):
    first, second = [0], [0]
    if x > 0:  # here
        first = second = [1]
    first[0] = 7
    return second


@refused("decides which ndarray")
def writes_to_an_array_that_may_have_been_chosen(x):
    first = np.zeros(2)
    chosen = first if x > 0 else np.ones(2)  # here
    first[0] = 5
    return chosen


@refused("decides which variable")
def assigns_to_a_variable_that_may_have_been_chosen(x):
    with tf.init_scope():
        first, second = tf.Variable(1.0), tf.Variable(2.0)
    chosen = first if x > 0 else second  # here
    first.assign(10.0)
    return chosen + 0


@refused("`box.total` has no tensor before the loop")
def starts_an_attribute_in_the_first_iteration(x):
    box = SimpleNamespace(total=None)
    for i in tf.range(x):  # here
        box.total = i if box.total is None else box.total + i
    return box.total


@refused("out of scope")
def asks_for_an_attribute_of_one_path(x):
    box = SimpleNamespace()
    if x > 0:
        box.value = x + 1
    return hasattr(box, "value")  # here


@refused("cannot be looked up in a dict")
def looks_up_a_staged_number(x):
    return {0: 5, 1: 6}.get(1 if x > 0 else 0, -1)  # here


@refused("`is` cannot be answered")
def compares_chosen_tensors_by_identity(x):
    best = x if x > 0 else -x
    return best is x  # here


@refused("`self.count` is changed by a function that is traced once")
def changes_an_object_from_a_cond(x):
    class Box:
        count = 0

        def bump(self):
            self.count += 1  # here

    box = Box()
    tf.cond(x > 0, box.bump, lambda: None)
    return box.count


@refused("result of a write to this TensorArray was dropped")
def drops_a_write(x):
    array = tf.TensorArray(tf.float32, 2)
    for i in tf.range(2):
        array.write(i, x)  # here
    return array.stack()


@pytest.mark.parametrize(("function", "why"), REFUSED)
def test_what_cannot_be_carried_is_refused_with_its_line(function, why):
    with pytest.raises((TypeError, ValueError), match=why) as raised:
        tf.function(function)(tf.constant(1.0))
    assert marked_line(function) in str(raised.value)


def _power(n):
    result = 1
    for _ in tf.range(n):
        result *= 10  # here
    return result


def _cube(n):
    last = 0
    for i in range(n * 150, 0, -n * 150):
        last = i**3  # here
    return last


def _truncated(n):
    return int(10.0 ** tf.cast(n, tf.float32))  # here


@pytest.mark.parametrize("function", [_power, _cube, _truncated])
def test_a_python_integer_that_overflows_is_an_error(function):
    traced = tf.function(function)
    assert traced(tf.constant(3)) == function(tf.constant(3))
    with pytest.raises(tf.errors.InvalidArgumentError, match="a Python integer became") as raised:
        traced(tf.constant(12))
    assert marked_line(function) in str(raised.value)


class Lazy(tf.Module):
    def __init__(self, restart=False):
        self.built, self.inner, self.restart = False, [], restart

    def build(self):
        self.weight = tf.Variable(2.0)
        if self.restart:
            self.weight.assign(3.0)

    def __call__(self, x):
        if not self.built:
            self.build()
            self.built = True
        if not self.inner:
            self.inner.append(tf.keras.layers.Dense(1, kernel_initializer="ones"))
        return self.inner[0](tf.reshape(x, [1, 1]))[0, 0] * self.weight


def _repeated(layer, x):
    counter = Counter()
    for _ in tf.range(3):
        if x > 0:
            counter.bump()
            x = layer(x)
    return x, counter.count


def test_a_layer_may_build_itself_inside_a_staged_block():
    traced, layer = tf.function(_repeated), Lazy()
    assert [traced(layer, tf.constant(x)) for x in (-1.0, 1.0)] == [(-1, 0), (8, 3)]
    assert layer.built is True


def test_a_one_time_assignment_inside_a_staged_block_is_refused():
    with pytest.raises(ValueError, match="cannot be run exactly once"):
        tf.function(_repeated)(Lazy(restart=True), tf.constant(1.0))
