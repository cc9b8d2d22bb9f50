"""Three daemons on one bucket behind HAProxy, with real clients, while things break."""

import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.cluster import faults, report
from bench.cluster.administrator import FILE_SIZE, Administrator
from bench.cluster.catalogue import Catalogue
from bench.cluster.client import Client
from bench.cluster.ledger import Failed, Ledger
from bench.context import MIB, Context
from bench.network import Network
from bench.origin import Origin
from bench.processes import Command
from bench.servers import haproxy
from bench.servers.bucket import Bucket
from bench.servers.node import Node
from bench.table import Row

LOGS = Path(__file__).parents[2] / "build-bench/cluster"
LASTING_RELEASES = 3
LASTING_FILE_SIZE = 32 * MIB
# About half of the lasting releases.
SMALL_STORE = "56MiB"
KINDS = ("pip", "git", "skopeo", "file", "range", "replace", "remove", "gc")


def cluster(context: Context) -> list[Row]:
    """three daemons, a bucket and HAProxy, under faults; only when named, as root"""
    network = Network(context)
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir(parents=True)
    print(f"The logs go to {LOGS}", file=sys.stderr)
    origin, ledger, catalogue = Origin(context), Ledger(LOGS / "operations.log"), Catalogue()
    bucket, desk = Bucket(context, network.add()), network.add()

    administrator = Administrator(context, origin, bucket, desk, ledger, catalogue)
    for number in range(LASTING_RELEASES):
        catalogue.add(administrator.prepare(f"lasting{number}", LASTING_FILE_SIZE), 0)
    rolling = catalogue.add(administrator.prepare("rolling", FILE_SIZE), 0)
    unread = administrator.prepare("unread", FILE_SIZE)

    authority: Command = ["--ca-cert", origin.ca, "--ca-key", origin.ca_key]
    flags = {"a": authority, "b": authority, "c": [*authority, "--max-size", SMALL_STORE]}
    nodes = {name: Node(context, bucket, network.add(), LOGS / f"{name}.log", flags[name]) for name in flags}
    for node in nodes.values():
        node.start()
    balancer = haproxy.start(context, network.add(), [node.machine for node in nodes.values()], LOGS / "haproxy.log")
    clients = [Client(context, network.add(), ledger) for _ in range(context.clients)]
    outage = faults.Outage(context, network, bucket, list(nodes.values()), desk, ledger, origin.ca)

    tasks: list[Callable[[], None]] = [partial(client.work, balancer, catalogue) for client in clients]
    tasks += [partial(administrator.keep_replacing, rolling), administrator.keep_importing]
    tasks += [administrator.keep_collecting]
    start = time.monotonic()

    def wait_for(share: float) -> None:
        time.sleep(max(0, start + share * context.seconds - time.monotonic()))

    with ThreadPoolExecutor(len(tasks)) as pool:
        try:
            running = [pool.submit(task) for task in tasks]
            wait_for(0.2)
            kill = faults.lose(nodes["a"], min(10, context.seconds / 15), ledger)
            wait_for(0.5)
            cut, answers = outage.cause(min(30, context.seconds / 4), unread)
            wait_for(1)
            ledger.finished.set()
            for task in running:
                task.result()
        except BaseException:
            ledger.finished.set()
            ledger.aborted.set()
            raise

    return [
        Row("Cluster", f"{context.clients} clients for {context.seconds} s"),
        *report.rows(ledger.operations, [kill, cut], KINDS),
        answers,
        report.must_be_none("Daemons that ended", [name for name, node in nodes.items() if not node.is_running()]),
        _check(administrator, ledger),
    ]


def _check(administrator: Administrator, ledger: Ledger) -> Row:
    try:
        ledger.note(administrator.mirror("check", "--deep"))
        passed = True
    except Failed as error:
        ledger.note(f"check failed: {error}")
        passed = False
    return Row("`check --deep --bucket`", "passed" if passed else "failed", reached=passed, fails=not passed)
