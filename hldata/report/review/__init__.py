"""The `review` command: a local page for mending a release, scene by scene.

`catalogue` reads the release, `edits` turns what the user asks for into decisions, and `session` saves them and follows
the files. `search`, `cards` and `pictures` are what `app` serves to the page in `static`.
"""

import logging
import socket
import webbrowser
from contextlib import suppress
from typing import Any

from werkzeug.serving import BaseWSGIServer, make_server

from hldata.errors import HldataError
from hldata.files import PathArg
from hldata.release.reader import Release
from hldata.report.review.app import create_app
from hldata.report.review.session import key_of
from hldata.settings import ReviewSettings

_LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(20000, 30000)
"""Below those that systems hand out by themselves."""


def _listener(release: Release, port: int) -> socket.socket:
    """Without a `port`, the release's usual one, so that an open page finds the server again; or else any."""
    usual = _USUAL_PORTS[int(key_of(release.path), 16) % len(_USUAL_PORTS)]
    for each in [port] if port else [usual, 0]:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, each))
    raise HldataError(f"Port {port} is taken or not allowed. Name another --port, or leave it out.")


def review_server(release: PathArg, port: int = 0) -> BaseWSGIServer:
    app = create_app(opened := Release(release))
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with _listener(opened, port) as listener:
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
