"""Tasks on a Dask cluster."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from queue import SimpleQueue
from typing import Any

from corpus_assets.errors import UserError
from corpus_assets.workers.pools import Pool


class _ClusterExecutor(Executor):
    """Dask's own keeps results, so a lost worker's finished tasks would write their parts again."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._finished: SimpleQueue[tuple[Future[Any], Any] | None] = SimpleQueue()
        # Fetching a result never ends once the client closes. The exit would wait for the thread
        # that runs Dask's callbacks, but not for this one.
        threading.Thread(target=self._settle_all, daemon=True).start()

    def submit(self, call: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        local: Future[Any] = Future()
        local.set_running_or_notify_cancel()
        remote = self._client.submit(call, *arguments, pure=False, **options)
        remote.add_done_callback(lambda done: self._finished.put((local, done)))
        return local

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._finished.put(None)

    def _settle_all(self) -> None:
        for local, remote in iter(self._finished.get, None):
            _settle(local, remote)


def _settle(local: Future[Any], remote: Any) -> None:
    from distributed import KilledWorker

    try:
        value = remote.result()
    except KilledWorker:
        message = "Workers keep dying on the same chunk. Give each more memory."
        local.set_exception(UserError(message))
    except CancelledError:
        message = "The Dask scheduler was lost. Build again; finished chunks are kept."
        local.set_exception(UserError(message))
    except BaseException as error:
        local.set_exception(error)
    else:
        remote.release()
        local.set_result(value)


class ClusterPool(Pool):
    """The workers of a Dask scheduler, which share this machine's file system."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UserError(
                'A scheduler needs the cluster extra: pip install ".[cluster]" in the checkout.'
            ) from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise UserError(
                f"No Dask scheduler answers at {address}. Start one, or check the address."
            ) from None
        self.executor = _ClusterExecutor(self._client)
        self._cores, self._counted_at = 1, -float("inf")

    def cores(self) -> int:
        # Workers join as the batch system grants them.
        if time.monotonic() - self._counted_at > 2:
            self._cores = max(1, sum(self._client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._cores

    def close(self) -> None:
        self.executor.shutdown()
        self._client.close()
