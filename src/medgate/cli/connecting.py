"""What `medgate source add --fhir` makes of its options."""

import sys
from dataclasses import replace
from pathlib import Path

from medgate.cli.terminal import tell
from medgate.egress.address import base_url, is_in_the_clear
from medgate.egress.failures import RefusedError
from medgate.errors import InvalidInputError
from medgate.fhir.wording import select, strings
from medgate.sources.fhir.capabilities import chart_types
from medgate.sources.fhir.server import Link, Server
from medgate.sources.fhir.settings import TOKEN, ServerSettings

_MOST_SECRET_BYTES = 2**16


def secret_in(path: Path | None) -> str:
    """`-` is standard input, which a terminal does not echo."""
    if path is None:
        return ""
    if str(path) == "-" and sys.stdin.isatty():
        from getpass import getpass

        written = getpass("Secret: ").encode()
    else:
        try:
            written = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        except OSError as error:
            # The secret itself may have been given in place of a path.
            raise InvalidInputError(f"A secret's file cannot be read: {error.strerror}.") from None
    # Windows PowerShell's `>` writes UTF-16.
    encoding = "utf-16" if written.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    secret = written.decode(encoding, errors="replace").strip()
    if not secret or len(written) > _MOST_SECRET_BYTES or "\ufffd" in secret:
        raise InvalidInputError("A secret's file must hold up to 64 KiB of text, and not be empty.")
    return secret


def checked(settings: ServerSettings, allow_http: bool, is_synced: bool) -> ServerSettings:
    """The settings made whole, once the server has answered to them."""
    _check_options(settings)
    settings = replace(
        settings,
        url=_address("--fhir", settings.url, allow_http),
        file_hosts=tuple(_address("--file-host", one, allow_http) for one in settings.file_hosts),
        scope=settings.scope or ("system/*.read" if settings.private_key else ""),
    )
    if settings.client_id:
        token_url = settings.token_url or _token_url(Server(Link(replace(settings, client_id=""))))
        _address("The token endpoint", token_url.partition("?")[0], allow_http)
        settings = replace(settings, token_url=token_url)
        tell(f"Access tokens come from {token_url}.")
    server = Server(Link(settings))
    try:
        if not server.capabilities().is_stated:
            next(server.pages("Patient?_count=1"))
        server.read("Patient/medgate-connection-check")
    except RefusedError as refusal:
        if refusal.status == 404:
            raise InvalidInputError("There is no FHIR server at that base URL.") from None
        if refusal.status == 401 and (is_synced or settings.token or settings.client_id):
            raise
        if refusal.status == 401:
            tell("The server needs a token, so only calls with X-FHIR-Access-Token will reach it.")
    return settings


def _check_options(settings: ServerSettings) -> None:
    secrets = [settings.token, settings.client_secret, settings.private_key]
    if sum(map(bool, secrets)) > 1:
        raise InvalidInputError("Give one of --token-file, --secret-file and --private-key-file.")
    if bool(settings.client_id) != any(secrets[1:]):
        raise InvalidInputError("--client-id goes with --secret-file or --private-key-file.")
    if settings.token and not TOKEN.fullmatch(settings.token):
        raise InvalidInputError("--token-file must hold the token alone, on one line.")
    if unknown := sorted(set(settings.types) - chart_types()):
        raise InvalidInputError(f"--types: {unknown[0]!r} is not a type of patient record in R4.")


def _address(what: str, written: str, allow_http: bool) -> str:
    try:
        url = base_url(written)
    except ValueError as error:
        raise InvalidInputError(f"{what} {error}.") from None
    if is_in_the_clear(url) and not allow_http:
        raise InvalidInputError(
            f"{what} is http://, so records and secrets would cross the network in the clear. "
            "Use https://, or give --allow-http."
        )
    return url


def _token_url(server: Server) -> str:
    """As SMART publishes it, or else as servers did before."""
    for path in (".well-known/smart-configuration", "metadata"):
        try:
            published = server.json(path, with_token=False)
        except RefusedError:
            continue
        uris = select(published, "rest.security.extension.extension")
        older = (strings(uri, "valueUri") for uri in uris if uri.get("url") == "token")
        if found := strings(published, "token_endpoint") or next(older, []):
            return found[0]
    raise InvalidInputError("The server names no token endpoint. Give --token-url.")
