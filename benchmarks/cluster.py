"""What Dask costs over threads, on two local worker processes. Run as `python -m benchmarks.cluster`."""

import time

import distributed

import mcbench
from benchmarks.scaling import COINS, seconds
from mcbench.runner.cluster import Cluster

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
MINUTE = COINS | {"replicates": 20_000_000}
_TASKS, _IDLE_SECONDS = 2000, 8


def main():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local, local.get_client() as client:
        mcbench.run(COINS | {"replicates": 300_000}, client=client, progress=False)
        start = time.process_time()
        on_dask = seconds(MINUTE, client=client)
        share = (time.process_time() - start) / on_dask
        start = time.process_time()
        time.sleep(_IDLE_SECONDS)
        idle = (time.process_time() - start) / _IDLE_SECONDS
        fed = 2 * (1 - idle) / (share - idle)
        start = time.process_time()
        for task in range(0, _TASKS, 10):
            client.gather([client.submit(abs, task, pure=False) for _ in range(10)])
        per_task = (time.process_time() - start) / _TASKS
    mcbench.run(COINS)
    on_threads = seconds(MINUTE, workers=2)
    print(f"threads {on_threads:.1f} s, Dask {on_dask:.1f} s: {on_dask / on_threads - 1:+.1%}")
    print(
        f"an empty task costs the client and the scheduler {1e3 * per_task:.2f} ms; one holds {Cluster.task_seconds} s"
    )
    print(f"with 2 workers they used {share:.1%} of a core, {idle:.1%} when idle: one core can feed about {fed:.0f}")


if __name__ == "__main__":
    main()
