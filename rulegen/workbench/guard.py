"""Keeping other users of the machine, and other sites in the browser, out of the workbench."""

import secrets
from threading import Lock

from flask import Flask, Response, abort, g, redirect, request
from werkzeug.wrappers import Response as BaseResponse

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Every path starts with the token. A cookie would not do: it goes to every local port."""

    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        # Other users can read a browser's command line, so the address given there works once.
        self.ticket = secrets.token_urlsafe(32)
        self._spent = Lock()
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    def protect(self, app: Flask) -> None:
        app.before_request(self._admit)
        app.after_request(self._add_headers)

    def _admit(self) -> BaseResponse | None:
        g.nonce = secrets.token_urlsafe(16)  # for the styles that the editor component adds
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in self._hosts:
            abort(403, "The workbench answers only at its own address.")
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            abort(403, "The workbench answers only its own page.")
        key = request.path.split("/")[1].encode()
        if secrets.compare_digest(key, self.token.encode()):
            return None
        is_ticket = secrets.compare_digest(key, self.ticket.encode())
        if not (is_ticket and self._spent.acquire(blocking=False)):
            abort(403, "Open the whole address that rulegen edit printed. Each launch has its own.")
        return redirect(f"/{self.token}/", 303)

    def _add_headers(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers["Content-Security-Policy"] = _POLICY.format(nonce=g.nonce)
        return response
