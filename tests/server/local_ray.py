"""Two replicas on a Ray that keeps to loopback: python -m tests.server.local_ray PORT"""

import signal
import sys

import ray
from ray import serve


def keep_replicas_to_loopback():
    """Ray has no setting for this port of each replica, and opens it on every address."""
    from ray.serve._private import replica

    add_port = replica.add_port_to_grpc_server
    replica.add_port_to_grpc_server = lambda server, _: add_port(server, "127.0.0.1:0")


if __name__ == "__main__":
    from icfusion.cluster import build

    ray.init(
        address="local", num_cpus=2, num_gpus=0, include_dashboard=False,
        object_store_memory=100 << 20, _node_ip_address="127.0.0.1",
        runtime_env={"worker_process_setup_hook": keep_replicas_to_loopback},
    )  # fmt: skip
    serve.start(http_options={"host": "127.0.0.1", "port": int(sys.argv[1])})
    serve.run(build({"replicas": "2"}))
    print("Deployed", flush=True)
    signal.pause()
