"""Bearer tokens. Only a digest is stored; a token has 128 random bits, so a fast hash is enough."""

import hashlib
import secrets
import time
from contextlib import suppress

from django.core import signing

SENSOR_PREFIX, KEY_PREFIX = "tierce_s_", "tierce_k_"
LENT_PREFIX = SENSOR_PREFIX + "lent_"


def new_token(prefix: str) -> str:
    return prefix + secrets.token_hex(16)  # some devices hold only 63 characters


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def lend_token(token_digest: str, lifetime_s: float) -> str:
    """For `tierce replay` on the server's machine: acts as a sensor's token, until it expires or that is replaced."""
    return LENT_PREFIX + signing.dumps([token_digest, time.time() + lifetime_s], salt=LENT_PREFIX)


def sensor_digest(token: str) -> str:
    if token.startswith(LENT_PREFIX):
        with suppress(signing.BadSignature):
            token_digest, expiry_s = signing.loads(token.removeprefix(LENT_PREFIX), salt=LENT_PREFIX)
            if time.time() < expiry_s:
                return token_digest
    return digest(token)


def bearer(authorization: str) -> str:
    """The token in an Authorization header."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
