"""Where a command's work runs."""

from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

from typer import Option

from hlwkit.clusters import cluster

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, not on local cores.")
]


def workers(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Executor | int | None]:
    return cluster(scheduler) if scheduler else nullcontext(jobs)
