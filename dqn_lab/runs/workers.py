"""Running jobs on all cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from tqdm import tqdm

from agents.threads import count_cores, use_one_thread
from dqn_lab.errors import RunFailed, UsageError, describe, tell

Job = Callable[[], Any]  # it must survive pickling: a `functools.partial` of a module's function
Ended = Generator[tuple[int, futures.Future[Any]]]  # each job's index and future


def run_jobs(
    jobs: Sequence[Job],
    title: str,
    scheduler: str | None = None,
    kinds: Sequence[Hashable] | None = None,
    in_turn: bool = False,
) -> Iterator[tuple[int, Any]]:
    """Yield each job's index and result as it ends. A failed job's result is a `RunFailed`.

    Jobs of one kind share a compiled graph, so a core keeps to its kind while any is left.
    `in_turn` runs one job at a time on this machine.
    """
    if not jobs:
        return
    if scheduler:
        ended = _on_cluster(jobs, _connect(scheduler))
    else:
        if in_turn:
            tell("the environment's copies are not independent, so the runs take turns")
        ended = _on_cores(jobs, kinds or [None] * len(jobs), 1 if in_turn else count_cores())
    with closing(ended):
        for index, future in tqdm(ended, title, len(jobs), unit=" jobs"):
            try:
                result = future.result()
            except futures.CancelledError:
                result = RunFailed("the Dask scheduler was lost")
            except Exception as error:  # the worker itself was lost
                result = RunFailed(describe(error))
            if isinstance(result, ImportError):
                raise UsageError(
                    f"a Dask worker cannot load the job ({result}): "
                    "install this version of the project on every worker, then --resume"
                )
            yield index, result


def _attempt(job: Job) -> Any:
    use_one_thread(shares_cores=True)
    try:
        return job()
    except KeyboardInterrupt:  # the job has saved itself; the worker must not take another
        os._exit(130)
    except Exception as error:
        return RunFailed(describe(error))


def _on_cores(jobs: Sequence[Job], kinds: Sequence[Hashable], cores: int) -> Ended:
    """Each core has an executor of its own, so a process that dies fails only its own job."""
    waiting = _Waiting(kinds)
    running: dict[futures.Future[Any], tuple[int, futures.Executor]] = {}

    def start_next(process: futures.Executor, last_kind: Hashable = None) -> None:
        index = waiting.take(last_kind, busy={kinds[other] for other, _ in running.values()})
        if index is None:
            process.shutdown(wait=False)
        else:
            with _ctrl_c_held_back():  # also in a new process, while it imports
                running[process.submit(_attempt, jobs[index])] = index, process

    others = set(multiprocessing.active_children())
    try:
        for _ in range(min(len(jobs), cores)):
            start_next(_new_process())
        while running:
            future = next(futures.as_completed(running))
            index, process = running.pop(future)
            died = isinstance(future.exception(), futures.BrokenExecutor)
            start_next(_new_process() if died else process, kinds[index])
            yield index, future
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        for _, process in running.values():
            process.shutdown()  # waits while the job saves itself
        raise


class _Waiting:
    """The indices of the jobs that have not begun, by kind."""

    def __init__(self, kinds: Sequence[Hashable]) -> None:
        self.queues: dict[Hashable, deque[int]] = {}
        for index, kind in enumerate(kinds):
            self.queues.setdefault(kind, deque()).append(index)

    def take(self, last_kind: Hashable, busy: set[Hashable]) -> int | None:
        """A job of the last kind, or else of a kind that no other core is on, or else any."""
        left = [kind for kind, queue in self.queues.items() if queue]
        if not left:
            return None
        return self.queues[min(left, key=lambda kind: (kind != last_kind, kind in busy))].popleft()


def _new_process() -> futures.Executor:
    context = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork
    return futures.ProcessPoolExecutor(1, context, _start_worker)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        if os.name == "posix":
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _connect(address: str) -> Any:
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'")
    from distributed import Client

    for name in ("distributed", "distributed.client"):  # they log whole tracebacks
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--scheduler: no Dask scheduler answers at {address}") from error
    if not client.nthreads():
        tell(f"waiting for a worker to join {address}")
    return client


def _on_cluster(jobs: Sequence[Job], client: Any) -> Ended:
    """Dask gives a lost worker's jobs to another."""
    import cloudpickle

    # A worker dies of a job that it cannot unpickle. Being local, this function travels as code,
    # and needs nothing of ours to arrive.
    def load_and_run(packed: bytes) -> Any:
        try:
            job = cloudpickle.loads(packed)
        except Exception as error:
            return ImportError(str(error))
        return job()

    with client:
        executor = client.get_executor(pure=False)
        packed = (cloudpickle.dumps(partial(_attempt, job)) for job in jobs)
        indices = {executor.submit(load_and_run, job): index for index, job in enumerate(packed)}
        for future in futures.as_completed(indices):
            yield indices.pop(future), future
