"""Requests that wait and try again, and their failures in the user's terms.

The client's own error texts quote whole addresses and headers, so none is passed on as it is.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlsplit

from huggingface_hub import constants, errors, get_token
from huggingface_hub.utils import httpx, parse_ratelimit_headers

from corpus_assets.errors import UserError
from corpus_assets.inputs.file import UnreachableError
from corpus_assets.progress import Progress
from corpus_assets.recipe.location import without_secrets

T = TypeVar("T")

TIMEOUT_SECONDS = 60
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 600
MOST_TRIES = 8
MOST_TRIES_TO_CONNECT = 3
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
LOG_IN = "run `hf auth login` or set HF_TOKEN"


class NoAccessError(UserError):
    """A repository is gated, private or absent."""


class Backoff:
    """Waits between one job's tries: as long as the server asks, or twice as long each time."""

    def __init__(
        self, what: str, progress: Progress, pulse: Callable[[], None] = lambda: None
    ) -> None:
        """`pulse` is called during a wait, and may raise to end it."""
        self._what, self._progress, self._pulse = what, progress, pulse
        self._failures = 0
        self._most_to_connect = MOST_TRIES_TO_CONNECT

    def made_headway(self) -> None:
        """Start the count again, and from now on sit out a longer loss of the network."""
        self._failures, self._most_to_connect = 0, MOST_TRIES

    def call(self, request: Callable[[], T]) -> T:
        while True:
            try:
                return request()
            except httpx.HTTPError as error:
                self._failures += 1
                seconds = self._wait_after(error)
                if seconds is None:
                    raise
                self._progress.note(f"{self._what}: {_cause(error)}; waiting {seconds:.0f} s.")
            self._wait(seconds)

    def _wait_after(self, error: Exception) -> float | None:
        unconnected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        if self._failures >= (self._most_to_connect if unconnected else MOST_TRIES):
            return None
        seconds = FIRST_WAIT_SECONDS * 2 ** (self._failures - 1)
        if isinstance(
            error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError
        ):
            return seconds
        response = getattr(error, "response", None)
        if response is None or response.status_code not in PASSING_STATUSES:
            return None
        limit = parse_ratelimit_headers(response.headers)
        if limit and limit.remaining == 0:
            seconds = max(seconds, limit.reset_in_seconds)
        if (asked := response.headers.get("Retry-After", "")).isdecimal():
            seconds = max(seconds, int(asked))
        return seconds if seconds <= LONGEST_WAIT_SECONDS else None

    def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._pulse()
            time.sleep(min(left, 0.2))


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code} {response.reason_phrase}".strip()
    if isinstance(error, httpx.ConnectError):
        return f"no connection ({error})"
    return f"the request failed ({type(error).__name__})"


@contextmanager
def web_errors(url: str) -> Iterator[None]:
    """Turn a failed request for this address into an error that shows no secret."""
    shown = without_secrets(url)
    try:
        yield
    except errors.OfflineModeIsEnabled:
        raise UnreachableError("A download is needed, but HF_HUB_OFFLINE is set.") from None
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise UnreachableError(
            f"Can't reach {urlsplit(shown).netloc}: {_cause(error)}. Check the network."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"{shown}: {_cause(error)}. Check the address, or try later.") from None


@contextmanager
def hub_errors(repository: str) -> Iterator[None]:
    """The same for a repository, named as in its address: `datasets/owner/name`."""
    with web_errors(constants.ENDPOINT):
        try:
            yield
        except errors.HFValidationError:
            raise UserError(f"{repository} is not a valid name on the Hub.") from None
        except errors.HfHubHTTPError as error:
            raise _refusal(error, repository) from None
        except (httpx.ReadTimeout, httpx.ReadError, httpx.RemoteProtocolError) as error:
            raise UserError(f"{repository}: {_cause(error)}. Run the command again.") from None


def without_credentials(message: str) -> str:
    """Another's words as one short line, less the token and the signed parts of addresses."""
    message = re.sub(r"https?://\S+", lambda url: without_secrets(url[0]), message)
    if token := get_token():
        message = message.replace(token, "<token>")
    return " ".join(message.split())[:200]


def gated(repository: str) -> NoAccessError:
    then = "with your token's account" if get_token() else f"and {LOG_IN}"
    page = without_secrets(f"{constants.ENDPOINT}/{repository}")
    return NoAccessError(f"The repository is gated: accept its terms at {page} {then}.")


def _refusal(error: errors.HfHubHTTPError, repository: str) -> UserError:
    token = get_token()
    if isinstance(error, errors.GatedRepoError):
        return gated(repository)
    if isinstance(error, errors.RevisionNotFoundError):
        return UserError(f"{repository} has no such revision; correct what follows the @.")
    status = error.response.status_code
    if isinstance(error, errors.RepositoryNotFoundError) or (status == 401 and not token):
        cure = "use a token that may read it" if token else LOG_IN
        return NoAccessError(
            f"The Hub has no {repository}, or it is private: check the name, or {cure}."
        )
    if status == 401:
        return NoAccessError(f"The Hub does not accept your token: {LOG_IN} anew.")
    said = without_credentials(error.server_message or "")
    detail = f"{repository}: {_cause(error)}" + (f" ({said})" if said else "")
    if status == 403:
        return NoAccessError(f"{detail}. Check your token's permissions.")
    return UserError(f"{detail}. Try again later.")
