"""The Python client. It needs neither scikit-learn nor pandas to load."""

from fitserve.client.clients import AsyncClient, AsyncRemoteModel, Client, RemoteModel

__all__ = ["AsyncClient", "AsyncRemoteModel", "Client", "RemoteModel"]
