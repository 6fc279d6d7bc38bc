"""Where work runs: threads, memory, a Dask cluster and the GPU."""
