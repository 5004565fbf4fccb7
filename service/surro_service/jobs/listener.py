"""Where the service listens, and the key without which it listens on loopback alone."""

import logging
import os
import secrets
import socket
from ipaddress import ip_address

from pydantic import SecretStr

from surro.errors import InvalidInput, SurroError
from surro.files import replacing
from surro_service.settings import ServiceSettings

KEY_FILE = "api_key"

log = logging.getLogger(__name__)


def with_key(settings: ServiceSettings) -> ServiceSettings:
    if settings.api_key is None and settings.generate_key:
        path = settings.data_dir / KEY_FILE
        if not path.exists():
            with replacing(path) as draft:
                os.fchmod(draft.fileno(), 0o600)
                draft.write(f"{secrets.token_hex(32)}\n".encode())
        if not (key := path.read_text().strip()):
            raise InvalidInput(f"{path} holds no key. Delete it, and a new one is made.")
        log.info("To read the API key, run: docker exec %s cat %s", socket.gethostname(), path)
        settings = settings.model_copy(update={"api_key": SecretStr(key)})
    if settings.predict_key is not None and settings.api_key in (None, settings.predict_key):
        raise InvalidInput("SURRO_PREDICT_KEY needs a SURRO_API_KEY that differs from it.")
    return settings


def listen(settings: ServiceSettings) -> socket.socket:
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0])  # IPv4 first
        if settings.api_key is None and not ip_address(address[0]).is_loopback:
            raise InvalidInput(
                f"Listening on {settings.host} would open the service to other machines. "
                "Set an API key in SURRO_API_KEY first, or leave the host at 127.0.0.1."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        where = f"{settings.host}, port {settings.port}"
        raise SurroError(f"Cannot listen on {where}: {error.strerror}. Try another --host or --port.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
