"""Running work on Dask, which no other folder imports."""
