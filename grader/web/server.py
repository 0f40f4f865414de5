"""Serves the marking page to this computer only, and only to whoever has its address.

The address begins with a secret. There is no cookie, which a browser would also send on another site's behalf, and to
every other port of this computer.
"""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress

from flask import Flask, Response, abort, request
from waitress.server import create_server

from grader.errors import UserError
from grader.gradebook.store import Conflict
from grader.web.marking import Marking
from grader.web.pages import routes

_HOST = "127.0.0.1"
_MAX_REQUEST = 10 * 2**20
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; object-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(marking: Marking, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config.update(MARKING=marking, TRUSTED_HOSTS=[_HOST, "localhost"])
    app.register_blueprint(routes, url_prefix=f"/{token}")

    @app.before_request
    def guard() -> None:
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that `grade mark` printed. It is new at every start.")
        is_ours = request.headers.get("Origin", request.host_url).rstrip("/") == request.host_url.rstrip("/")
        if not is_ours or (request.method == "POST" and not request.is_json):
            abort(403, "Only the marking page itself may ask for this.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(UserError)
    def explain(error: UserError) -> Response:
        return Response(str(error), 409 if isinstance(error, Conflict) else 400, mimetype="text/plain")

    return app


def serve(marking: Marking, port: int, ready: Callable[[str], None]) -> None:
    """Until interrupted. `ready` is given the address."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = create_server(make_app(marking, token), host=_HOST, port=port, max_request_body_size=_MAX_REQUEST)
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error.strerror}. Leave out --port for a free one.") from None
    with suppress(KeyboardInterrupt):
        ready(f"http://{_HOST}:{server.effective_port}/{token}/")  # type: ignore[union-attr]
        server.run()
    server.close()
