"""The storage of an archive under a prefix of an S3 bucket."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError
from obstore.auth.boto3 import Boto3CredentialProvider
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store
from zarr.abc.store import Store
from zarr.storage import ObjectStore, WrapperStore

from fsdask.errors import ArchiveError

_READS_AT_ONCE = 16
_REMEDIES = {
    "NoSuchBucket": "Make the bucket, or check its name.",
    "401": "Check the AWS credentials.",
    "403": "Check the AWS credentials, and that they may read, write, list and delete there.",
}


class Bucket:
    """A `Storage` on S3. It finds credentials, region and endpoint as the AWS tools do."""

    def __init__(self, url: str) -> None:
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        if "@" in url or "?" in url or not re.fullmatch(r"[\w.-]+", bucket):
            raise ArchiveError(
                "an archive on S3 is written s3://BUCKET/PREFIX, with no '@' or '?'. Credentials "
                "come from the environment, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        self.location = url
        self._bucket = bucket
        self._prefix = prefix.strip("/")
        try:
            session = boto3.Session()
            self._settings: dict[str, Any] = {
                # Short, because boto3 renews temporary credentials shortly before they expire.
                "credential_provider": Boto3CredentialProvider(session, ttl=timedelta(minutes=8)),
                "retry_config": {"max_retries": 8, "retry_timeout": timedelta(minutes=1)},
            }
            endpoint = session.client("s3").meta.endpoint_url
            if not endpoint.endswith(".amazonaws.com"):
                self._settings["endpoint"] = endpoint
                self._settings["client_options"] = {"allow_http": endpoint.startswith("http://")}
        except (BotoCoreError, ValueError) as error:
            raise ArchiveError(
                f"{url}: there are no usable AWS settings ({type(error).__name__}). "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            ) from None
        try:
            self._store = self._store_at("")
        except (BaseError, ValueError):
            raise ArchiveError(f"{url} has an empty or '..' part. Use a plain prefix.") from None

    def _store_at(self, folder: str) -> S3Store:
        prefix = f"{self._prefix}/{folder}".strip("/")
        return S3Store(self._bucket, prefix=prefix or None, **self._settings)

    def read(self, name: str) -> bytes | None:
        with _clear_errors(self.location):
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError:
                return None

    def read_many(self, names: Sequence[str]) -> Iterable[bytes | None]:
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            for start in range(0, len(names), _READS_AT_ONCE):
                yield from pool.map(self.read, names[start : start + _READS_AT_ONCE])

    def create(self, name: str, content: bytes) -> bool:
        with _clear_errors(self.location):
            try:
                self._store.put(name, content, mode="create")
            except AlreadyExistsError:
                return False
        return True

    def read_range(self, name: str, start: int, stop: int) -> bytes | None:
        with _clear_errors(self.location):
            try:
                if stop <= start:
                    self._store.head(name)
                    return b""
                return bytes(self._store.get_range(name, start=start, end=stop))
            except FileNotFoundError:
                return None
            except BaseError as error:
                if "status code: 416" in str(error):  # the file ends before `start`
                    return b""
                raise

    def put(self, name: str, content: bytes, durable: bool = False) -> None:
        with _clear_errors(self.location):
            self._store.put(name, content)

    def delete(self, names: Sequence[str]) -> None:
        if names:
            with _clear_errors(self.location):
                self._store.delete(list(names))

    def sizes(self, folder: str) -> dict[str, int]:
        with _clear_errors(self.location):
            batches = self._store.list(folder)
            return {each["path"]: each["size"] for batch in batches for each in batch}

    def wait_out_outages(self, say: Callable[[str], None] | None) -> None:
        """Each request is tried for a minute."""

    def names(self, folder: str = "") -> list[str]:
        with _clear_errors(self.location):
            listing = self._store.list_with_delimiter(folder or None)
        paths = [*listing["common_prefixes"], *(each["path"] for each in listing["objects"])]
        names = (path.rpartition("/")[2] for path in paths)
        return sorted(name for name in names if name and not name.startswith("."))

    def remove(self, folder: str) -> None:
        with _clear_errors(self.location):
            for batch in self._store.list(folder):
                self._store.delete([each["path"] for each in batch])

    def zarr_store(self, folder: str, read_only: bool = False) -> Store:
        return _ZarrStoreWithClearErrors(ObjectStore(self._store_at(folder), read_only=read_only))


class _ZarrStoreWithClearErrors(WrapperStore[Store]):
    """Applies `_clear_errors` to the requests that Zarr makes."""

    async def get(self, *arguments: Any, **keywords: Any) -> Any:
        with _clear_errors("results.zarr"):
            return await self._store.get(*arguments, **keywords)

    async def set(self, *arguments: Any, **keywords: Any) -> None:
        with _clear_errors("results.zarr"):
            await self._store.set(*arguments, **keywords)

    async def delete(self, *arguments: Any, **keywords: Any) -> None:
        with _clear_errors("results.zarr"):
            await self._store.delete(*arguments, **keywords)


@contextmanager
def _clear_errors(place: str) -> Iterator[None]:
    """Replace an S3 error with one that gives only its status and code, and a remedy.

    The rest of its text is dropped, since S3 echoes access keys and session tokens there.
    """
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        text = str(error)
        status = re.search(r"status code: (\d{3})", text)
        code = re.search(r"<Code>(\w+)</Code>", text)
        found = [match[1] for match in (status, code) if match]
        answer = f"S3 answered {' '.join(found)}" if found else "S3 gave no usable answer"
        for each in found:
            if each in _REMEDIES:
                raise ArchiveError(f"{place}: {answer}. {_REMEDIES[each]}") from None
        raise OSError(f"{place}: {answer}; check the network, region and endpoint") from None
