"""What keys, sessions and links share: how a secret is made and stored, and when its key no longer counts."""

import hashlib
import secrets

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(32)}"


def hashed(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()  # 256 random bits need no slow hash.


def in_force(key: Key) -> Key:
    if key.revoked is not None:
        raise bad_key("the key was revoked; ask an admin for a new one")
    if key.expires is not None and key.expires <= times.now():
        raise bad_key(f"the key expired at {times.text(key.expires)}; get a new one")
    return key


def bad_key(message: str) -> ServiceError:
    return ServiceError(Reason.BAD_KEY, message)
