# SPDX-License-Identifier: Apache-2.0
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorlet.cluster.spec import ClusterDef, ClusterSpec, ServerDef

# As TensorFlow 2.22 prints it.
TEXT = """\
cluster {
  job {
    name: "ps"
    tasks {
      key: 3
      value: "é\\"x:3"
    }
  }
  job {
    name: "worker"
    tasks {
      key: 0
      value: "a:1"
    }
    tasks {
      key: 1
      value: "b:2"
    }
  }
}
job_name: "worker"
task_index: 1
protocol: "grpc"
"""
CLUSTER = ClusterSpec({"worker": ["a:1", "b:2"], "ps": {3: 'é"x:3'}})
SERVER = ServerDef(CLUSTER.as_cluster_def(), job_name="worker", task_index=1, protocol="grpc")


def test_a_cluster_answers_as_tensorflows_does():
    assert CLUSTER.jobs == ["worker", "ps"]
    assert CLUSTER.as_dict() == {"worker": ["a:1", "b:2"], "ps": {3: 'é"x:3'}}
    assert CLUSTER.job_tasks("ps") == [None, None, None, 'é"x:3']
    assert (CLUSTER.num_tasks("ps"), CLUSTER.task_indices("ps")) == (1, [3])
    assert ClusterSpec(CLUSTER) == ClusterSpec(CLUSTER.as_cluster_def()) == CLUSTER
    assert not ClusterSpec({})
    with pytest.raises(ValueError, match="No task with index 2"):
        CLUSTER.task_address("worker", 2)
    with pytest.raises(ValueError, match="No such job"):
        CLUSTER.num_tasks("chief")


@pytest.mark.parametrize("cluster", [["a:1"], {"w": "a:1"}, {"w": [1]}, {"w": {"0": "a"}}, {1: []}])
def test_a_cluster_of_the_wrong_types_is_refused(cluster):
    with pytest.raises(TypeError):
        ClusterSpec(cluster)


def test_the_text_form_is_tensorflows():
    assert str(SERVER) == TEXT
    assert ServerDef.from_text(TEXT) == SERVER


def test_other_spellings_of_the_text_mean_the_same():
    text = """# written by hand\r
        job_name: 'wor' "ker"; task_index: 0x1, protocol: "grpc"\r
        cluster: < job { name: 'ps' tasks { value: "\\303\\251\\"x:3" key: 03 } }
          job { name: "worker" tasks: [{ value: "a:1" }, { key: 1 value: "b:2" }] } >"""
    assert ServerDef.from_text(text) == SERVER


NAMES = st.text(st.characters(max_codepoint=0x2030), min_size=1, max_size=6)


@settings(max_examples=25)
@given(st.dictionaries(NAMES, st.dictionaries(st.integers(0, 9), NAMES, max_size=2), max_size=2))
def test_any_cluster_round_trips(jobs):
    definition = ClusterSpec(jobs).as_cluster_def()
    assert ClusterDef.from_text(str(definition)) == definition


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name: "ps"', 'nam: "ps"', "line 3: expected one of name, tasks; found 'nam'"),
        ('name: "ps"', 'name "ps"', "line 3: expected ':'"),
        ('name: "ps"', 'name: "ps', "line 3: name needs text in quotes"),
        ('name: "ps"', 'name: "\\q"', "line 3: unknown escape"),
        ('name: "ps"', 'name: "\\377"', "line 3: name is not UTF-8"),
        ('name: "ps"', "", "line 2: this job has no name"),
        ('name: "ps"', 'name: "worker"', "line 10: job 'worker' is defined twice"),
        ("key: 3", 'key: "3"', "line 5: key needs a whole number"),
        ("key: 3", "key: -3", "line 5: key is -3"),
        ("key: 1", "key: 0", "line 15: task 0 of job 'worker' is defined twice"),
        ('value: "a:1"', "", "line 11: task 0 of job 'worker' has no address"),
        ('protocol: "grpc"', "task_index: 2", "line 23: task_index is set on line 22 too"),
        ('protocol: "grpc"', "}", "line 23: expected one of"),
        (TEXT[TEXT.index("}\njob_name") :], "", "line 1: the block that opens here has no closing"),
    ],
    ids=lambda value: value[:12],
)
def test_malformed_text_is_refused_by_line(old, new, message):
    with pytest.raises(ValueError, match=message):
        ServerDef.from_text(TEXT.replace(old, new))
