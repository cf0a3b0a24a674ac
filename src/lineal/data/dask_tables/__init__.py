"""Tables whose rows stay on Dask's workers. Dask schedules and retries; only results travel."""

from lineal.data.dask_tables.arrays import dask_array_table
from lineal.data.dask_tables.files import scheduled_table
from lineal.data.dask_tables.frames import dask_table
from lineal.data.dask_tables.mapping import lazy_map

__all__ = ["dask_array_table", "dask_table", "lazy_map", "scheduled_table"]
