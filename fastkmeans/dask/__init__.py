"""k-means on Dask arrays and DataFrames."""

from fastkmeans.dask.kmeans import KMeans

__all__ = ["KMeans"]
