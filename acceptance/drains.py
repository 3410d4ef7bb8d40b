"""The steps that move pods. They share one group and one workload."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from .account import MARK, Account, Failed, Json, expect, wait
from .kubernetes import Kubernetes, is_ready
from .stack import Stack

KEY = "drained"
# The workload's pods cannot start on a node that lacks it.
FILE = {"path": "/etc/eksnodes-acceptance", "content": "yes"}


class Drains:
    def __init__(self, account: Account, kubernetes: Kubernetes, stack: Stack) -> None:
        self.account, self.kubernetes, self.stack = account, kubernetes, stack
        self.namespace = account.name("drain")
        self.seconds_to_create = 0.0

    def start_workload(self) -> None:
        """Two pods on the group `drained`, of which one must always be Ready."""
        metadata, selector = {"name": "web"}, {"matchLabels": {"app": "web"}}
        pod = {
            "nodeSelector": {MARK: self.account.run},
            "tolerations": [{"key": MARK, "operator": "Exists"}],
            "volumes": [{"name": "file", "hostPath": {"path": FILE["path"], "type": "File"}}],
            # EKS's AL2023 images come with it, so no registry need be in reach.
            "containers": [
                {
                    "name": "main",
                    "image": "localhost/kubernetes/pause",
                    "imagePullPolicy": "Never",
                    "volumeMounts": [{"name": "file", "mountPath": "/file"}],
                }
            ],
        }
        template = {"metadata": {"labels": selector["matchLabels"]}, "spec": pod}
        marks = {"name": self.namespace, "labels": {MARK: self.account.run}}
        self.kubernetes.call("POST", "/api/v1/namespaces", {"metadata": marks})
        specs: dict[str, Json] = {
            "apps/v1/namespaces/{}/deployments": {"replicas": 2, "template": template},
            "policy/v1/namespaces/{}/poddisruptionbudgets": {"minAvailable": 1},
        }
        for path, spec in specs.items():
            body = {"metadata": metadata, "spec": {"selector": selector, **spec}}
            self.kubernetes.call("POST", "/apis/" + path.format(self.namespace), body)

    def hosts(self) -> list[str]:
        """The node of each Ready pod."""
        pods = self.kubernetes.select(f"/api/v1/namespaces/{self.namespace}/pods", "app=web")
        return [pod["spec"]["nodeName"] for pod in pods if is_ready(pod)]

    @contextmanager
    def within_the_budget(self) -> Iterator[None]:
        is_over = Event()

        def fewest_ready() -> int:
            fewest = len(self.hosts())
            while not is_over.wait(0.25):
                fewest = min(fewest, len(self.hosts()))
            return fewest

        with ThreadPoolExecutor() as threads:
            watch = threads.submit(fewest_ready)
            try:
                yield
            finally:
                is_over.set()
        expect("whether a pod was always Ready", watch.result() >= 1, True)
        expect("the number of Ready pods afterwards", len(self.hosts()), 2)

    def replacement(self) -> str:
        started, labels = time.monotonic(), {MARK: self.account.run}
        self.stack.declare(KEY, nodes=2, labels=labels, fileAssets=[FILE], drain={"soakSeconds": 2})
        self.stack.deploy()
        self.seconds_to_create = time.monotonic() - started
        old = self.stack.name(KEY)
        self.start_workload()
        wait("two Ready pods", lambda: len(self.hosts()) == 2, minutes=10)
        self.stack.edit(KEY, nodeGroupNamePrefix=self.account.name("successor") + "-")
        with self.within_the_budget():
            output = self.stack.deploy()
        expect("whether Pulumi showed a drain", "draining:" in output, True)
        expect("the old group", self.account.group(old), {})
        return "Both pods moved to the new group, and one of them was Ready throughout."

    def shrink(self) -> str:
        group = self.stack.name(KEY)
        before = self.account.instances(group)
        self.stack.edit(KEY, scalingConfig={"minSize": 1, "maxSize": 2, "desiredSize": 1})
        with self.within_the_budget():
            self.stack.deploy()
        after = self.account.instances(group)
        expect("how many of the two instances stay", (len(after), set(after) < set(before)), (1, True))
        expect("the number of nodes that have the pods", len(set(self.hosts())), 1)
        return "One instance ended, and both pods run on the other."

    def moving_back(self) -> str:
        old, before = self.stack.name(KEY), self.hosts()
        drain = {"soakSeconds": 2, "stallTimeoutSeconds": max(10, round(self.seconds_to_create))}
        self.stack.edit(KEY, rollStrategy="BlueGreen", drain=drain, fileAssets=[])
        with self.within_the_budget():
            try:
                self.stack.deploy()
            except Failed as failure:
                if "were put back" not in str(failure):
                    raise
            else:
                raise Failed("the run passed, although the pods cannot start on the new nodes")
        expect("the list of the pods' nodes", self.hosts(), before)
        self.stack.edit(KEY, drain={"soakSeconds": 2}, fileAssets=[FILE])
        self.stack.deploy()
        expect("the group after undoing the edit", self.stack.name(KEY), old)
        # Its budget would hold up the destroy, since its pods fit no other node.
        self.kubernetes.call("DELETE", f"/api/v1/namespaces/{self.namespace}")
        wait("the pods to go", lambda: not self.hosts(), minutes=10)
        return "A pod failed on the new node and returned to the old one. Undoing the edit kept that group."
