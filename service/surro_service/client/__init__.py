"""A client for the Surro service. It loads neither torch nor the server.

>>> client = Client("http://localhost:8000")
>>> client.register("drag", "0.6 * area * v^2", {"v": (0, 50), "area": (0.5, 3)})
>>> client.train("drag", tolerance=1e-6)
>>> f = client.model("drag")
>>> f(v=20, area=1.5)
"""

from surro_service.client.asynchronous import AsyncClient
from surro_service.client.errors import (
    JobError,
    JobFailed,
    ServerError,
    StillRunning,
    ToleranceMissed,
    ToleranceWarning,
    Unauthorized,
    Unreachable,
)
from surro_service.client.remote import AsyncRemoteModel, RemoteModel, RemotePrediction
from surro_service.client.synchronous import Client
from surro_service.errors import Busy, Conflict, NotFound, Unavailable

__all__ = [
    "AsyncClient",
    "AsyncRemoteModel",
    "Busy",
    "Client",
    "Conflict",
    "JobError",
    "JobFailed",
    "NotFound",
    "RemoteModel",
    "RemotePrediction",
    "ServerError",
    "StillRunning",
    "ToleranceMissed",
    "ToleranceWarning",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
]
