"""Serve the labelling page on this computer."""

import logging
import os
import socket
import webbrowser

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from asrcore.errors import UserError
from asrcore.files import PathLike
from asrcore.labelling.app import HOST, create_app
from asrcore.workflow.labels import describe_progress, import_own_sheets

log = logging.getLogger(__name__)

USUAL_PORT = 8765


def label(directory: PathLike, *, port: int | None = None, browser: bool = True) -> None:
    """Print the address of the page for a selection, open it, and serve it until interrupted."""
    try:
        import_own_sheets(directory)
    except UserError as error:  # The page works without them, and `adapt` will insist.
        log.warning("Nothing was imported from the sheet. %s", error)
    log.info("%s", describe_progress(directory))
    server = open_server(directory, port)
    address = f"http://{HOST}:{server.port}/"
    print(address, flush=True)
    log.info("Open this address in a browser. Each answer is saved at once; Ctrl-C stops the server.")
    if browser:
        webbrowser.open(address)
    server.serve_forever()


def open_server(directory: PathLike, port: int | None = None) -> BaseWSGIServer:
    """A server that is listening already. Without a port it takes the usual one or, if that is busy, any."""
    app = create_app(directory)
    for candidate in (USUAL_PORT, 0) if port is None else (port,):
        try:
            listener = socket.create_server((HOST, candidate))  # werkzeug would exit the process on a busy port
        except OSError as error:
            reason = os.strerror(error.errno or 0)
        else:
            with listener:
                return make_server(HOST, candidate, app, True, request_handler=_Quiet, fd=listener.fileno())
    raise UserError(f"cannot listen on port {port}: {reason}", "Choose another with --port, or leave --port out.")


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass
