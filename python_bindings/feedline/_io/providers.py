"""Gets credentials from the clouds' own libraries, where those are installed.

The native module calls `provide`, from any thread, and keeps the answer until it nearly expires.
"""

import functools
import os
import time
from collections.abc import Callable
from datetime import timezone
from typing import Any, NamedTuple

# For credentials that renew themselves, and do not say when.
_ASK_AGAIN_SECONDS = 120


class Credentials(NamedTuple):
    key_id: str = ""
    secret: str = ""
    token: str = ""
    expiry: int | None = None  # In Unix time.


def provide(scheme: str, refused: bytes) -> Credentials | None:
    """`refused` is the key's ID and the token that a server has just refused, or empty."""
    try:
        return _PROVIDERS[scheme](os.fsdecode(refused))
    except Exception as error:
        raise RuntimeError(f"{type(error).__name__}: {error}") from None


def _from_botocore(refused: str) -> Credentials | None:
    try:
        import botocore  # noqa: F401
    except ImportError:
        return None
    variables = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    keys = variables.get("AWS_ACCESS_KEY_ID", "") + variables.get("AWS_SESSION_TOKEN", "")
    if refused:
        _find_aws_credentials.cache_clear()
        if refused == keys:
            _expired_variables.add(hash(keys))
    skips_variables = hash(keys) in _expired_variables
    config = os.path.expanduser(variables.get("AWS_CONFIG_FILE", "~/.aws/config"))
    edited = os.path.exists(config) and os.path.getmtime(config)
    found = _find_aws_credentials(skips_variables, os.getpid(), edited, *variables.items())
    if found is None:
        return None
    frozen = found.get_frozen_credentials()
    expiry = None
    if hasattr(found, "refresh_needed"):
        # botocore has no public name for it.
        when = getattr(found, "_expiry_time", None)
        expiry = int(when.timestamp() if when else time.time() + _ASK_AGAIN_SECONDS)
    return Credentials(frozen.access_key, frozen.secret_key, frozen.token or "", expiry)


@functools.lru_cache(maxsize=1)
def _find_aws_credentials(skips_variables: bool, *_cache_key: object) -> Any:
    """All sources share the result, so that a role is assumed once and a code asked for once."""
    import botocore.session

    session = botocore.session.Session()
    if skips_variables:
        session.get_component("credential_provider").remove("env")
    return session.get_credentials()


def _from_google(_refused: str) -> Credentials | None:
    try:
        from google.auth import default
        from google.auth.exceptions import DefaultCredentialsError
        from google.auth.transport.requests import Request
    except ImportError:
        return None
    try:
        found, _ = default(scopes=["https://www.googleapis.com/auth/devstorage.read_only"])
    except DefaultCredentialsError:
        return None
    found.refresh(Request())
    expiry = found.expiry and int(found.expiry.replace(tzinfo=timezone.utc).timestamp())
    return Credentials(token=found.token, expiry=expiry)


def _from_azure(_refused: str) -> Credentials | None:
    try:
        from azure.core.exceptions import ClientAuthenticationError
        from azure.identity import DefaultAzureCredential
    except ImportError:
        return None
    try:
        found = DefaultAzureCredential().get_token("https://storage.azure.com/.default")
    except ClientAuthenticationError:
        return None
    return Credentials(token=found.token, expiry=found.expires_on)


_expired_variables: set[int] = set()
_PROVIDERS: dict[str, Callable[[str], Credentials | None]] = {
    "s3": _from_botocore,
    "gs": _from_google,
    "az": _from_azure,
}
