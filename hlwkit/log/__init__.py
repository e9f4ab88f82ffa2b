"""The log: a folder of parquet files behind a journal. docs/log-format.md describes it.

Appending (`writer` and what it imports) needs no pyarrow, so that the daemon can do without it.
"""
