"""Gives the saver and the store a blocking client, whichever kind they were handed."""

import weakref

from .._client import AsyncClient, Client, twin_of


def blocking_client(client: Client | AsyncClient) -> Client:
    """The result has no scope label. Connections that are opened for it close when it is collected."""
    if isinstance(client, Client):
        return client.scoped(None)
    twin = twin_of(client)
    view = twin.scoped(None)
    weakref.finalize(view, twin.close)
    return view
