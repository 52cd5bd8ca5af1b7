"""Trying a request again until an object store answers, and telling the user of an outage."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from obstore.exceptions import BaseError

from fsdask.archive.storage.failures import Failure, diagnose
from fsdask.archive.storage.providers import Provider
from fsdask.archive.storage.uploads import SlowUploadError

Result = TypeVar("Result")

OUTAGE_SECONDS = 15 * 60.0  # how long a run waits
BRIEF_SECONDS = 4.0  # how long anything else waits
UNREPORTED_SECONDS = 1.0  # shorter trouble is not called an outage
_LONGEST_PAUSE_SECONDS = 5.0
LAST_CHANCE_SECONDS = 2.0  # for a request during an outage that is no longer waited for
_POLL_SECONDS = 0.1
_SLOW_UPLOAD_REPEATS = 3  # even where outages are not waited for
# A long attempt counts as no more than this much waiting, since it may have been moving data.
_LONGEST_ATTEMPT_SECONDS = 60.0


class Retries:
    """Only `say` may be set from another thread. All else happens on one event loop."""

    def __init__(self, location: str, provider: Provider) -> None:
        self.say: Callable[[str], None] | None = None
        self._location = location
        self._provider = provider
        self._has_answered = False  # until then, the endpoint may simply be wrong
        self._outage_began: float | None = None
        self._has_waited_in_vain = False
        self._n_failing = 0

    async def run(self, request: Callable[[], Awaitable[Result]]) -> Result:
        """The result of the first attempt that succeeds. TimeoutError stands for a stall."""
        waited, pause, has_failed = 0.0, 0.1, False
        repeats_left = _SLOW_UPLOAD_REPEATS
        try:
            while True:
                began = time.monotonic()
                try:
                    result = await self._attempt(request)
                    break
                except (BaseError, OSError) as error:
                    if isinstance(error, SlowUploadError) and self.say is None and repeats_left:
                        repeats_left -= 1
                        continue
                    failure = self._diagnose(error)
                # From here on, outside `except`, no traceback can show the store's own text.
                if not has_failed:
                    has_failed = True
                    self._n_failing += 1
                waited += min(time.monotonic() - began, _LONGEST_ATTEMPT_SECONDS)
                self._raise_or_report(failure, waited)
                waited += await self._sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        finally:
            self._n_failing -= has_failed
        self._note_success()
        return result

    def _diagnose(self, error: Exception) -> Failure:
        if isinstance(error, TimeoutError):
            return Failure(f"{self._provider.name} does not answer in time", may_pass=True)
        return diagnose(error, self._provider)

    def _is_given_up(self) -> bool:
        return self._outage_began is not None and (self.say is None or self._has_waited_in_vain)

    async def _attempt(self, request: Callable[[], Awaitable[Result]]) -> Result:
        last_chance_ends = time.monotonic() + LAST_CHANCE_SECONDS
        task = asyncio.ensure_future(request())
        try:
            while not task.done():
                if self._is_given_up() and time.monotonic() > last_chance_ends:
                    raise TimeoutError
                await asyncio.wait([task], timeout=_POLL_SECONDS)
            return task.result()
        finally:
            task.cancel()

    async def _sleep(self, seconds: float) -> float:
        began = time.monotonic()
        while time.monotonic() - began < seconds and not self._is_given_up():
            await asyncio.sleep(min(seconds, _POLL_SECONDS))
        return time.monotonic() - began

    def _raise_or_report(self, failure: Failure, waited: float) -> None:
        say = self.say
        if not failure.may_pass or self._is_given_up():
            raise failure.error(self._location)
        if say is None or not self._has_answered:
            if waited > BRIEF_SECONDS:
                raise failure.error(self._location)
        elif waited > OUTAGE_SECONDS:
            self._has_waited_in_vain = True
            raise OSError(
                f"{self._location}: {failure.cause}, after {OUTAGE_SECONDS / 60:g} minutes of "
                "waiting. Repeat the command when the store is back."
            )
        elif waited >= UNREPORTED_SECONDS and self._outage_began is None:
            self._outage_began = time.monotonic() - waited
            say(
                f"{self._location}: {failure.cause}. Finished results are held, and fsdask "
                f"keeps trying for {OUTAGE_SECONDS / 60:g} minutes."
            )

    def _note_success(self) -> None:
        self._has_answered = True
        if self._n_failing > 0:
            return
        began, say = self._outage_began, self.say
        self._outage_began = None
        self._has_waited_in_vain = False
        if began is not None and say is not None:
            say(f"{self._location}: the store is back after {time.monotonic() - began:.0f} s.")
