"""The cluster's Kubernetes API, called with the run's AWS credentials."""

import base64
import json
import ssl
import urllib.parse
import urllib.request

from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config

from .account import Account, Json, wait

GROUP_LABEL = "eks.amazonaws.com/nodegroup"


def is_ready(node_or_pod: Json) -> bool:
    conditions = node_or_pod.get("status", {}).get("conditions", [])
    return "deletionTimestamp" not in node_or_pod["metadata"] and any(
        each["type"] == "Ready" and each["status"] == "True" for each in conditions
    )


class Kubernetes:
    def __init__(self, account: Account) -> None:
        self.account = account
        authority = base64.b64decode(account.cluster["certificateAuthority"]["data"]).decode()
        self.tls = ssl.create_default_context(cadata=authority)
        # Older clusters' certificates lack a field that Python 3.13 began to demand.
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # A token must name STS's own host, wherever the run's calls go.
        own_host = Config(ignore_configured_endpoint_urls=True)
        self.sts: str = account.session.client("sts", config=own_host).meta.endpoint_url

    def token(self) -> str:
        url = f"{self.sts}/?Action=GetCallerIdentity&Version=2011-06-15"
        request = AWSRequest("GET", url, headers={"x-k8s-aws-id": self.account.cluster_name})
        credentials = self.account.session.get_credentials().get_frozen_credentials()
        SigV4QueryAuth(credentials, "sts", self.account.region, expires=60).add_auth(request)
        return "k8s-aws-v1." + base64.urlsafe_b64encode(request.url.encode()).decode().rstrip("=")

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        request = urllib.request.Request(
            self.account.cluster["endpoint"] + path,
            data=json.dumps(body).encode() if body else None,
            headers={"Authorization": f"Bearer {self.token()}", "Content-Type": "application/json"},
            method=method,
        )
        with urllib.request.urlopen(request, context=self.tls, timeout=30) as response:
            return dict(json.load(response))

    def select(self, path: str, labels: str) -> list[Json]:
        return list(self.call("GET", f"{path}?labelSelector={urllib.parse.quote(labels)}")["items"])

    def node_of(self, group: str) -> Json:
        """Waits for a Ready one."""

        def ready() -> Json | None:
            return next(filter(is_ready, self.select("/api/v1/nodes", f"{GROUP_LABEL}={group}")), None)

        return wait(f"a Ready node of {group}", ready, minutes=20)
