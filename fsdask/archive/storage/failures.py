"""Why a request to an object store failed, and whether trying again may help.

obstore gives the cause only as text. No message repeats that text, since a store's answer echoes
access keys and session tokens, and a URL may hold a signature.
"""

import re
from dataclasses import dataclass
from http import HTTPStatus

from fsdask.archive.storage.providers import Provider
from fsdask.errors import ArchiveError

# What a provider's own renewal of credentials raises, to be found again in obstore's text.
CANNOT_RENEW = "the credentials have expired and could not be renewed"
CANNOT_RENEW_NOW = "the service that renews the credentials does not answer"

_NO_BUCKET = ("NoSuchBucket", "ContainerNotFound")
_WRONG_REGION = ("AuthorizationHeaderMalformed", "IllegalLocationConstraintException")
_EXPIRED = (
    "<Code>ExpiredToken<",
    "<Code>TokenRefreshRequired<",
    "token has expired",
    "token is expired",
    "has been expired",  # Google, of a login
    "not valid in the specified time frame",  # Azure, of a shared access signature
)
_PASSING_STATUSES = (408, 409, 429)
_PASSING_CODES = (
    "RequestTimeout",
    "InternalError",
    "SlowDown",
    "NoSuchUpload",  # the answer to an upload's last step was lost, and the step repeated
    "InvalidBlockList",  # Azure dropped our blocks when another writer finished the same file
)
_LASTING_CONFLICTS = ("BlobArchived", "BlobImmutableDueToPolicy", "PublicAccessNotPermitted")
_NETWORK_TROUBLE = {
    "ConnectionRefused": "refuses connections",
    "dns error": "cannot be found by its host name",
    "TimedOut": "does not answer in time",
    "HTTP error": "cannot be reached, or broke the connection",
}


@dataclass(frozen=True)
class Failure:
    cause: str
    remedy: str = "Check the network and the endpoint."
    may_pass: bool = False
    is_users_mistake: bool = False

    def error(self, location: str) -> Exception:
        kind = ArchiveError if self.is_users_mistake else OSError
        return kind(f"{location}: {self.cause}. {self.remedy}")


def status_of(error: Exception) -> int | None:
    found = re.search(r"status code: (\d{3})", str(error))
    return int(found[1]) if found else None


def code_of(error: Exception) -> str | None:
    """The store's own name for the error. The second form is that of one key in a bulk delete."""
    found = re.search(r"(?:<Code>|\(code: )([A-Za-z]{1,60})[<)]", str(error))
    return found[1] if found else None


def is_missing_file(error: Exception) -> bool:
    return isinstance(error, FileNotFoundError) and code_of(error) not in _NO_BUCKET


def is_range_past_end(error: Exception) -> bool:
    """Some stores answer such a range with no bytes, which obstore then rejects."""
    return status_of(error) == 416 or "source: StartTooLarge" in str(error)


def diagnose(error: Exception, provider: Provider) -> Failure:
    text = str(error)
    certificate = re.search(r"InvalidCertificate\(\s*(?:Other\(\s*OtherError\(\s*)?(\w+)", text)
    if certificate:
        return Failure(
            f"the TLS certificate of {provider.name} is not valid here ({certificate[1]})",
            f"If a private authority signed it, set {provider.ca_bundle_variable} to that "
            "authority's PEM file. Otherwise check the endpoint's name and this machine's clock.",
        )
    if "redirect without LOCATION" in text or code_of(error) in _WRONG_REGION:
        region = re.search(r"<Region>([a-z]+(?:-[a-z]+)+-\d)</Region>", text)
        return Failure(
            "the bucket is in another region",
            f"Set AWS_DEFAULT_REGION to {region[1] if region else 'the region of the bucket'}.",
        )
    if CANNOT_RENEW in text or any(sign in text for sign in _EXPIRED):
        return Failure(
            "the credentials have expired",
            f"Log in again or renew {provider.credentials}, then repeat the command.",
        )
    if CANNOT_RENEW_NOW in text:
        return Failure(CANNOT_RENEW_NOW, "Check the network.", may_pass=True)
    if "token request" in text.lower():
        # With no credentials set, obstore asks the cloud's metadata service for a token.
        status = status_of(error)
        return Failure(
            f"no credentials for {provider.name} were found, or their issuer gave no token",
            f"Check {provider.credentials}.",
            may_pass=status is None or _may_pass(status),
        )
    if status_of(error) or code_of(error):
        return _diagnose_answer(status_of(error), code_of(error), provider)
    for sign, trouble in _NETWORK_TROUBLE.items():
        if sign in text:
            return Failure(f"{provider.name} {trouble}", may_pass=True)
    return Failure(f"{provider.name} gave no usable answer ({type(error).__name__})")


def _diagnose_answer(status: int | None, code: str | None, provider: Provider) -> Failure:
    answer = " ".join(str(each) for each in (status, code) if each)
    cause = f"{provider.name} answered {answer}"
    if code in _NO_BUCKET:
        return Failure(cause, "Make the bucket, or check its name.", is_users_mistake=True)
    if code == "RequestTimeTooSkewed":
        return Failure(cause, "Set this machine's clock right.", is_users_mistake=True)
    if status in (401, 403) or code in ("AccessDenied", "InvalidToken"):
        remedy = (
            f"Check {provider.credentials}, and that they may read, write, list and delete there."
        )
        return Failure(cause, remedy, is_users_mistake=True)
    if code in _PASSING_CODES or (status and _may_pass(status) and code not in _LASTING_CONFLICTS):
        return Failure(cause, "Try again later.", may_pass=True)
    return Failure(cause, "Check the endpoint and the bucket's settings.")


def _may_pass(status: int) -> bool:
    return status in _PASSING_STATUSES or (status >= 500 and status != HTTPStatus.NOT_IMPLEMENTED)
