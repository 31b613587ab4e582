"""The `review` command: a local page for accepting and rejecting pairs."""

import logging
import socket
import webbrowser
from typing import Any

from werkzeug.serving import BaseWSGIServer, make_server

from hldata.errors import HldataError
from hldata.files import PathArg
from hldata.release.reader import Release
from hldata.report.review.app import create_app
from hldata.settings import ReviewSettings

_LOOPBACK = "127.0.0.1"


def review_server(release: PathArg, port: int = 0) -> BaseWSGIServer:
    app = create_app(Release(release))
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise HldataError(f"Port {port} is taken or not allowed. Name another --port, or leave it out.") from error
    with listener:
        return make_server(_LOOPBACK, listener.getsockname()[1], app, threaded=True, fd=listener.fileno())


def review(release: PathArg, **options: Any) -> None:
    """Serve the review page until Ctrl-C. Each decision is saved at once to the release's `decisions.csv`.

    `options` are the fields of `ReviewSettings`.
    """
    settings = ReviewSettings.parse(options)
    server = review_server(release, settings.port)
    print(f"Review at {(address := f'http://{_LOOPBACK}:{server.port}/')} and press Ctrl-C here when done.", flush=True)
    if not settings.headless:
        webbrowser.open(address)
    server.serve_forever()
