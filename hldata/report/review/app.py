"""The review page's server. It answers only to its own page, on this machine."""

from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_from_directory
from pydantic import TypeAdapter, ValidationError

from hldata.errors import BusyError, HldataError
from hldata.files import printable
from hldata.imaging.png import encode_png
from hldata.release.display import jpeg_url
from hldata.release.reader import Release
from hldata.report.review import search
from hldata.report.review.cards import card
from hldata.report.review.edits import Edit
from hldata.report.review.pictures import Pictures, Role, thumbnail
from hldata.report.review.session import Session, key_of

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""Not guessed, since Windows takes its guesses from a registry that other programs change."""
_KEPT = {"Cache-Control": "private, max-age=3600"}
"""For pictures, whose addresses hold the release's edition."""
_MOST_BYTES = 16 << 20
_EDITS, _VALUES = TypeAdapter(list[Edit]), TypeAdapter(dict[str, dict[str, str | None]])
_THUMBNAILS = TypeAdapter(list[tuple[str, Role]])


def _refuse_strangers() -> None:
    """Flask has checked the host. Another site may link to the page, but not read or change anything."""
    own, origin = request.host_url.rstrip("/"), request.headers.get("Origin")
    from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if origin not in (None, own) or (from_elsewhere and request.path != "/"):
        abort(403)


def _protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _explain(error: Exception) -> Response:
    """The page tries again after 423, Locked."""
    status = 423 if isinstance(error, BusyError) else 400 if isinstance(error, ValidationError) else 409
    return Response(printable(str(error)), status, mimetype="text/plain")


def _static(name: str = "index.html") -> Response:
    return send_from_directory(_STATIC, name, mimetype=_TYPES.get(Path(name).suffix))


def _reading(session: Session) -> Blueprint:
    routes = Blueprint("reading", __name__)

    def pictures_of(shot_id: str, name: str) -> Pictures:
        catalogue = session.catalogue()
        pictures = Pictures(catalogue, catalogue.shots.get(shot_id) or abort(404))
        return pictures if name in pictures.names() else abort(404)

    @routes.get("/found")
    def found() -> dict[str, Any]:
        """The ids of each scene, and of its shots that match."""
        conditions = [each.partition("=")[::2] for each in request.args.getlist("where")]
        scenes = search.found(session.state(), request.args.get("text", ""), conditions)
        return {"scenes": [{"id": shots[0].scene_id, "shots": [shot.id for shot in shots]} for shots in scenes]}

    @routes.get("/neighbours/<scene_id>")
    def neighbours(scene_id: str) -> dict[str, Any]:
        catalogue = session.catalogue()
        scenes = search.neighbours(catalogue, catalogue.scenes.get(scene_id) or abort(404))
        return {"scenes": [{"id": each} for each in scenes]}

    @routes.get("/choices")
    def choices() -> dict[str, Any]:
        return search.choices(session.state(), request.args["column"])

    @routes.get("/cards")
    def cards() -> list[dict[str, Any]]:
        """Of these scenes, and of those of these shots."""
        state = session.state()
        shots, scenes = state.catalogue.shots, state.catalogue.scenes
        asked = request.args.getlist("scene") + [shots[n].scene_id for n in request.args.getlist("shot") if n in shots]
        return [card(state, scenes[each]) for each in asked if each in scenes]

    @routes.post("/thumbnails")
    def thumbnails() -> list[str | None]:
        """A screenful at once, since a request costs more than a thumbnail."""
        catalogue = session.catalogue()
        images = (thumbnail(catalogue, *each) for each in _THUMBNAILS.validate_python(request.get_json()))
        return [None if image is None else jpeg_url(image) for image in images]

    @routes.get("/pictures/<shot_id>/<name>")
    def picture(shot_id: str, name: str) -> Response:
        return Response(encode_png(pictures_of(shot_id, name).draw(name)), mimetype="image/png", headers=_KEPT)

    @routes.get("/window/<shot_id>")
    def window(shot_id: str) -> dict[str, Any]:
        pictures = pictures_of(shot_id, "whole")
        return pictures.window(session.state().plan.decision(pictures.shot).window)

    return routes


def _writing(session: Session) -> Blueprint:
    routes = Blueprint("writing", __name__)

    @routes.post("/edits")
    def edits() -> list[dict[str, Any]]:
        return session.edit(_EDITS.validate_python(request.get_json()))

    @routes.post("/values")
    def values() -> dict[str, Any]:
        return {"earlier": session.describe(_VALUES.validate_python(request.get_json()))}

    @routes.post("/apply")
    def apply() -> dict[str, Any]:
        request.get_json()  # Which no form of another site can send.
        return session.apply()

    return routes


def create_app(release: Release) -> Flask:
    app, session, key = Flask(__name__, static_folder=None), Session(release), key_of(release.path)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=_MOST_BYTES)
    app.before_request(_refuse_strangers)
    app.after_request(_protect)
    for error in (HldataError, OSError, ValidationError):
        app.register_error_handler(error, _explain)
    for rule in ("/", "/static/<name>"):
        app.add_url_rule(rule, view_func=_static)
    for routes in (_reading(session), _writing(session)):
        app.register_blueprint(routes, url_prefix=f"/{key}")

    @app.get("/status")
    def status() -> dict[str, Any]:
        """The page asks every second. `edition` changes with the release's tables, and `revision` with anything."""
        revision, state = session.revision(), session.state()
        catalogue = state.catalogue
        return {
            "key": key,
            "name": printable(release.path.resolve().name),
            "edition": catalogue.edition,
            "revision": revision,
            "isIngested": catalogue.is_ingested,
            "isApplying": session.is_applying,
            "problems": list(map(printable, state.problems.values())),
            "shots": len(catalogue.shots),
            "scenes": len(catalogue.scenes),
            "decided": len(state.plan.decisions),
            "waiting": state.plan.waiting,
            "columns": search.columns(state),
            "ownColumns": search.own_columns(state),
        }

    return app
