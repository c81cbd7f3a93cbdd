"""Running jobs on all cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from tqdm import tqdm

from agents.threads import use_one_thread
from dqn_lab.errors import RunFailed, UsageError, describe

Job = Callable[[], Any]  # it must survive pickling: a `functools.partial` of a module's function


def run_jobs(
    jobs: Sequence[Job], title: str, scheduler: str | None = None
) -> Iterator[tuple[int, Any]]:
    """Yield each job's index and result as it ends. A failed job's result is a `RunFailed`."""
    if not jobs:
        return
    with _cluster(scheduler) if scheduler else _processes(len(jobs)) as executor:
        indices = {executor.submit(_attempt, job): index for index, job in enumerate(jobs)}
        for future in tqdm(futures.as_completed(indices), title, len(jobs), unit=" jobs"):
            try:
                result = future.result()
            except Exception as error:  # the worker itself was lost
                result = RunFailed(describe(error))
            yield indices.pop(future), result


def _attempt(job: Job) -> Any:
    use_one_thread()
    try:
        return job()
    except KeyboardInterrupt:  # the job has saved itself; the worker must not take another
        os._exit(130)
    except Exception as error:
        return RunFailed(describe(error))


@contextmanager
def _processes(most: int) -> Iterator[futures.Executor]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork
    with futures.ProcessPoolExecutor(min(most, cores or 1), context, _start_worker) as executor:
        try:
            yield executor
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[futures.Executor]:
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--scheduler: no Dask scheduler answers at {address}") from error
    with client:
        yield client.get_executor(pure=False)
