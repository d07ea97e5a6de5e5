# SPDX-License-Identifier: Apache-2.0
"""Starting workers, and reaching them."""

import socket
import time

import pytest

import tensorlet as tf
from support.workers import TASKS, cluster_of, on, servers_in_this_process, sessions_of
from tensorlet.cluster.__main__ import main
from tensorlet.cluster.addresses import dask_address
from tensorlet.cluster.channel import wait_for
from tensorlet.cluster.credentials import key_file, users_security


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.1", "example.org"])
def test_beyond_loopback_an_address_needs_tls(host):
    with pytest.raises(tf.errors.PermissionDeniedError, match="needs TLS"):
        dask_address(f"{host}:1", has_certificate=False)
    assert dask_address(f"{host}:1", has_certificate=True) == f"tls://{host}:1"


@pytest.mark.parametrize("address", ["", ":1", "localhost", "localhost:99999", "ftp://localhost:1"])
def test_an_address_that_cannot_be_served_as_written_is_refused(address):
    with pytest.raises(tf.errors.InvalidArgumentError):
        dask_address(address, has_certificate=False)


def test_the_command_names_the_line_at_fault_in_a_file_saved_on_windows(tmp_path, capsys):
    path = tmp_path / "server.pbtxt"
    path.write_text('\ufeffjob_name: "worker"\r\n\r\ntask: 1\r\n', encoding="utf-8")
    assert main(["--server-def", str(path)]) == 2
    assert f"{path}: line 3: expected one of" in capsys.readouterr().err


@pytest.mark.slow
class TestServers:
    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ("--cluster w=localhost:0,localhost:0", "Say which task"),
            ("--cluster w=localhost:0 --cluster ps=localhost:0", "Say which job"),
            ("--cluster w=localhost:0 --task 3", "No task with index 3"),
            ("--cluster w=localhost:0 --cluster w=localhost:0", "names a job twice"),
        ],
    )
    def test_the_command_refuses_a_task_that_is_unclear(self, capsys, arguments, message):
        assert main(arguments.split()) == 2
        assert message in capsys.readouterr().err

    def test_a_port_in_use_is_reported(self, capsys):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            assert main(["--cluster", f"w=127.0.0.1:{taken.getsockname()[1]}"]) == 1
        assert "Cannot listen" in capsys.readouterr().err

    def test_a_port_that_never_answers_is_unavailable(self):
        with socket.create_server(("127.0.0.1", 0)) as mute:
            cluster = {"worker": [f"127.0.0.1:{mute.getsockname()[1]}"]}
            with pytest.raises(tf.errors.UnavailableError, match="No worker answered"):
                tf.cluster.connect(cluster, timeout=0.2)
        assert len(tf.config.list_logical_devices()) == 1

    def test_a_workers_address_is_not_taken_for_a_schedulers(self):
        with (
            servers_in_this_process(1) as [server],
            pytest.raises(tf.errors.InvalidArgumentError, match="no Dask scheduler"),
        ):
            tf.cluster.connect(server.target)

    def test_a_worker_forgets_a_client_whose_connection_has_closed(self):
        with servers_in_this_process(1) as [server]:
            tf.cluster.connect(cluster_of([server]))
            assert len(sessions_of(server)) == 1
            tf.cluster.disconnect()
            deadline = time.monotonic() + 60
            while sessions_of(server):
                assert time.monotonic() < deadline
                time.sleep(0.01)

    def test_swapped_addresses_are_refused(self):
        with servers_in_this_process() as servers:
            swapped = cluster_of(servers[::-1])
            with pytest.raises(tf.errors.FailedPreconditionError, match=r"but is .*task:1"):
                tf.cluster.connect(swapped)

    def test_connecting_again_keeps_tensors_and_disconnecting_does_not(self):
        with servers_in_this_process(1) as servers:
            tf.cluster.connect(cluster_of(servers))
            x = on(TASKS[0], 1)
            tf.cluster.connect(cluster_of(servers))
            assert int(x) == 1
        with pytest.raises(tf.errors.UnavailableError, match="disconnected"):
            x.numpy()

    def test_with_its_own_certificate_a_client_without_it_is_turned_away(self):
        from distributed import Security

        security = Security.temporary()
        with servers_in_this_process(security=security) as servers:
            plain = {"worker": [servers[0].target.removeprefix("tls://")]}
            with pytest.raises(tf.errors.UnavailableError):
                tf.cluster.connect(plain, timeout=0.3)
            tf.cluster.connect(cluster_of(servers), security=security)
            assert int(on(TASKS[0], 1) + on(TASKS[1], 2)) == 3

    def test_by_default_a_worker_serves_only_who_has_the_users_key(self, tmp_path, monkeypatch):
        from distributed.core import rpc

        async def ping_without_tls(address):
            async with rpc(address.replace("tls://", "tcp://"), timeout=0.3) as worker:
                return await worker.tensorlet_ping(session="")

        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "owner"))
        with servers_in_this_process(1) as servers:
            assert key_file().stat().st_mode & 0o777 == 0o600
            tf.cluster.connect(cluster_of(servers))
            tf.cluster.disconnect()
            with pytest.raises(OSError, match="before comm was established"):
                wait_for(ping_without_tls(servers[0].target))
            monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another user"))
            with pytest.raises(tf.errors.UnavailableError, match="only its own user"):
                tf.cluster.connect(cluster_of(servers), timeout=0.3)

    @pytest.mark.parametrize(
        ("spoil", "message"),
        [
            (lambda path: path.chmod(0o644), "not yours alone"),
            (lambda path: path.write_text("garbage"), "holds no key"),
        ],
    )
    def test_a_key_that_cannot_be_trusted_is_refused(self, tmp_path, monkeypatch, spoil, message):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        users_security()
        spoil(key_file())
        with pytest.raises(tf.errors.OpError, match=message):
            tf.distribute.Server({"worker": ["127.0.0.1:0"]})

    def test_an_existing_dask_cluster_becomes_the_job_worker(self):
        from distributed import Client, LocalCluster

        loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
        no_dashboard = {"scheduler_kwargs": {"dashboard": False}}
        with (
            LocalCluster(n_workers=2, processes=False, **loopback, **no_dashboard) as dask_cluster,
            Client(dask_cluster) as client,
        ):
            for handle in (client, dask_cluster.scheduler_address):
                assert tf.cluster.connect(handle) == TASKS
                assert int(on(TASKS[0], 1) + on(TASKS[1], 2)) == 3
                tf.cluster.disconnect()
            assert client.submit(abs, -1).result() == 1
