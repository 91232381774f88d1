"""The workbench on a port of the loopback interface."""

import os
import socket
from typing import Any

from werkzeug.serving import WSGIRequestHandler, make_server

from rulegen.api.arguments import open_dataset
from rulegen.data.options import Source
from rulegen.support.diagnostics import RulegenError
from rulegen.workbench.app import create_app
from rulegen.workbench.document import Document
from rulegen.workbench.guard import Guard
from rulegen.workbench.session import Session

_LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.05


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *_: Any) -> None:
        """A line for each keystroke would be noise, and each would hold the token."""


class Workbench:
    """It listens from the start, and answers while `serve` runs. Port 0 is any free one."""

    def __init__(
        self,
        rules: str | os.PathLike[str],
        data: Source | None = None,
        *,
        goal: str | None = None,
        target: str | None = None,
        port: int = 0,
        **reading: Any,
    ) -> None:
        if not 0 <= port < 2**16:
            raise RulegenError(f"a port is a number up to 65535, not {port}")
        self.session = Session(
            Document(rules), lambda **layout: open_dataset(data, target, reading | layout), goal
        )
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise RulegenError(f"cannot listen on port {port}: {reason}") from None
        with listener:  # the server takes a copy
            port = listener.getsockname()[1]
            guard = Guard(port)
            self.app = create_app(self.session, guard)
            self._server = make_server(
                _LOOPBACK,
                port,
                self.app,
                threaded=True,
                request_handler=_Handler,
                fd=listener.fileno(),
            )
        self.url = f"http://{_LOOPBACK}:{port}/{guard.token}/"
        self.one_time_url = f"http://{_LOOPBACK}:{port}/{guard.ticket}/"

    def serve(self) -> None:
        """Until Ctrl+C, or `stop` from another thread."""
        self._server.serve_forever(_POLL_SECONDS)

    def stop(self) -> None:
        self._server.shutdown()
