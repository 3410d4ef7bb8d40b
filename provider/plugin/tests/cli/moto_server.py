"""Serves moto on a free loopback port, with one cluster, until it is stopped.

Prints `listening on URL` once the cluster exists.

Usage: moto_server.py CLUSTER_NAME
"""

import sys
import threading

import boto3
from moto.moto_server.threaded_moto_server import ThreadedMotoServer


def create_cluster(endpoint: str, name: str) -> None:
    subnets = boto3.client("ec2", endpoint_url=endpoint).describe_subnets()["Subnets"]
    boto3.client("eks", endpoint_url=endpoint).create_cluster(
        name=name,
        version="1.33",
        roleArn="arn:aws:iam::123456789012:role/cluster",
        resourcesVpcConfig={"subnetIds": [subnet["SubnetId"] for subnet in subnets[:2]]},
    )


def main() -> None:
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    host, port = server.get_host_and_port()
    endpoint = f"http://{host}:{port}"
    create_cluster(endpoint, sys.argv[1])
    print(f"listening on {endpoint}", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main()
