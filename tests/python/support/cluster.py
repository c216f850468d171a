"""A Dask cluster that listens on loopback alone."""

import contextlib


@contextlib.contextmanager
def local_client(workers, directory=None, **scheduler_options):
    from dask.distributed import Client, LocalCluster

    # The scheduler serves its health page even without a dashboard.
    loopback = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=loopback | scheduler_options,
            local_directory=directory,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
