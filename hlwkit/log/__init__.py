"""The log: a folder of parquet files behind a journal. docs/log-format.md describes it.

Only `parquet`, `reader` and `compaction` import pyarrow, so that the daemon can do without it.
"""
