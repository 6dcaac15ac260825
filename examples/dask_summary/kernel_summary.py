"""Prints the kernel table of `wavetap report --json`, computed from a Parquet export on a Dask cluster.

Usage: kernel_summary.py DATASET [SCHEDULER]. Without a scheduler's address, the cluster is a local one.
"""

import sys

import dask.dataframe
from dask.distributed import Client, LocalCluster


def summarise(dataset: str) -> str:
    kernels = dask.dataframe.read_parquet(f"{dataset}/kernels", columns=["name", "duration_ns"])
    durations = kernels.astype({"name": "string"}).groupby("name")["duration_ns"]
    table = durations.agg(calls="count", total_ns="sum", min_ns="min", max_ns="max").compute()
    return str(table.sort_values("total_ns", ascending=False).reset_index().to_json(orient="records"))


if __name__ == "__main__":
    dataset, *scheduler = sys.argv[1:]
    cluster = (
        scheduler[0] if scheduler else LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    )
    with Client(cluster):
        print(summarise(dataset))
