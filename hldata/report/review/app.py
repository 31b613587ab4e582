"""The review page's server. It answers only to its own page, on this machine."""

import secrets
import threading
from typing import Any

from flask import Flask, Response, abort, request
from pydantic import TypeAdapter, ValidationError

from hldata.errors import HldataError
from hldata.imaging import Pixels, size_of
from hldata.imaging.colour import dark_channel
from hldata.imaging.geometry import resize
from hldata.imaging.png import encode_png
from hldata.release.decisions import Decisions
from hldata.release.info import Info
from hldata.release.ledger import read_ledger
from hldata.release.reader import Release
from hldata.release.sheet import Sheet, Verdict
from hldata.release.store import deciding
from hldata.report.review.queue import Case, load_cases
from hldata.report.views import difference, outlined
from hldata.sources.walk import printable

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_THUMBNAIL = 128
_CHANGES = TypeAdapter(dict[int, Verdict | None])


def _draw(case: Case, view: str) -> Pixels:
    """Raises `KeyError` for a view that the case does not have."""
    shot = case.images["input"]()

    def target() -> Pixels:
        return resize(case.images["target"](), size_of(shot))

    views = {
        "input": lambda: shot,
        "target": target,
        "difference": lambda: difference(shot, target()),
        "mask": lambda: outlined(shot, case.images["mask"]()[..., 0]),
        "dark-input": lambda: dark_channel(shot),
        "dark-target": lambda: dark_channel(target()),
        "thumbnail": lambda: resize(shot, (_THUMBNAIL, max(1, min(512, _THUMBNAIL * len(shot) // shot.shape[1])))),
    }
    return views[view]()


def _refuse_strangers() -> None:
    """Flask has checked the host. Another site may link to the page, but not read or change anything."""
    own, origin = request.host_url.rstrip("/"), request.headers.get("Origin")
    from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if origin not in (None, own) or (from_elsewhere and request.path != "/"):
        abort(403)


def create_app(release: Release) -> Flask:
    ledger, maker = read_ledger(release), release.header.maker
    app, cases, saving = Flask(__name__), load_cases(release, ledger), threading.Lock()
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1 << 20)
    app.before_request(_refuse_strangers)
    names = {case.id: case.name for case in cases}

    def decisions(info: Info, sheet: Sheet) -> Decisions:
        return Decisions(sheet, info, ledger) if maker == "ingest" else Decisions(sheet, info, [], names)

    Sheet(release.path).rows()  # A sheet that can't be read stops the command, not the first decision.
    edition = secrets.token_hex(4)  # Cases are known by their place, which holds only while this server runs.

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(HldataError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Response:
        return Response(str(error), 409, mimetype="text/plain")

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/cases")
    def listing() -> dict[str, Any]:
        verdicts = decisions(Release(release.path).header, Sheet(release.path)).verdicts()
        rows = [
            case.facts | {"name": case.name, "roles": list(case.images), "verdict": verdicts.get(case.id)}
            for case in cases
        ]
        about = {"name": printable(release.path.resolve().name), "maker": maker, "edition": edition}
        return about | {
            "cases": [{key: value for key, value in row.items() if value not in (None, "")} for row in rows]
        }

    @app.get(f"/{edition}/<int:number>/<view>")
    def picture(number: int, view: str) -> Response:
        try:
            image = _draw(cases[number], view)
        except LookupError:
            abort(404)
        return Response(encode_png(image), mimetype="image/png", headers={"Cache-Control": "private, max-age=3600"})

    @app.post(f"/{edition}/decisions")
    def decide() -> tuple[str, int]:
        try:
            changes = _CHANGES.validate_python(request.get_json())
        except ValidationError:
            abort(400)
        for number, verdict in changes.items():
            if not 0 <= number < len(cases) or not cases[number].images:
                abort(400)
            if verdict == "reference" and maker != "ingest":
                abort(400)
        with saving, deciding(release.path) as (info, sheet):
            if info.withdrawn != release.header.withdrawn:
                raise HldataError("A subject was withdrawn meanwhile. Start hldata review again.")
            verdicts = {cases[number].id: verdict for number, verdict in changes.items()}
            info.bindings = decisions(info, sheet).set_verdicts(verdicts, names)
        return "", 204

    return app
