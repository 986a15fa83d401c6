"""Keys and tokens across processes."""

import pytest

from quoth_server.access.keys import KeyStore
from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.keys import Permission
from quoth_server.store import keys


async def test_a_revocation_reaches_tokens_and_other_processes(database, other):
    here = KeyStore(database)
    there = KeyStore(other)
    operator = await here.authenticate(await here.create_operator_key("admin"))
    await here.create_tenant(operator, "acme")
    key, secret = await here.create_key(operator, "app", {Permission.READ}, ["a*"], None, "acme")
    token, token_secret = await there.mint_token(await there.authenticate(secret), (), (), None)
    assert await here.authenticate(token_secret) == token
    assert await here.list_keys(operator, "acme") == [key]

    await here.revoke(operator, key.id)

    for call in (there.authenticate(secret), there.authenticate(token_secret), there.mint_token(key, (), (), None)):
        with pytest.raises(ServiceError, match="revoked"):
            await call

    await keys.trim_expired(database, times.now() + times.DAY)
    assert await keys.by_id(database, token.id) is None
    assert await keys.by_id(database, key.id)
