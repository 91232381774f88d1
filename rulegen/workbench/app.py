"""The workbench's routes. None of them takes a path: they touch only the session's files."""

import mimetypes
from io import BytesIO
from typing import Any, NamedTuple, get_type_hints

from flask import Blueprint, Flask, Response, abort, g, request
from flask.typing import ResponseReturnValue

from rulegen.api.dataset import Dataset
from rulegen.api.exporting import export
from rulegen.api.maintaining import refresh_with_summary
from rulegen.api.ruleset import RuleSet
from rulegen.api.scoring import write_predictions
from rulegen.exports.sql.dialects import DIALECTS
from rulegen.language.limits import MAX_CHARACTERS
from rulegen.language.parsing.syntax import keywords
from rulegen.model.formulas import NAMED_FUNCTIONS
from rulegen.reporting.report import report_on
from rulegen.support.diagnostics import RulegenError
from rulegen.workbench.completion import complete
from rulegen.workbench.consulting import dialogue_panel
from rulegen.workbench.document import ChangedOnDiskError, Snapshot
from rulegen.workbench.guard import Guard
from rulegen.workbench.learning import Choices, Learning
from rulegen.workbench.panels import View, render
from rulegen.workbench.panels.figures import figure_panels
from rulegen.workbench.panels.text import differences_panel, findings_panel
from rulegen.workbench.session import Session

_BYTES_A_CHARACTER = 6  # at most, in JSON


def create_app(session: Session, guard: Guard) -> Flask:
    # Some Windows registries call it plain text, and browsers then refuse to run it.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__, static_url_path=f"/{guard.token}/static")
    app.config["MAX_CONTENT_LENGTH"] = _BYTES_A_CHARACTER * MAX_CHARACTERS
    guard.protect(app)
    shared = Blueprint("shared", "rulegen.reporting", "static", "/shared")
    learning = [_learning_routes(session, session.dataset)] if session.dataset else []
    for blueprint in (shared, _file_routes(session), _draft_routes(session), *learning):
        app.register_blueprint(blueprint, url_prefix=f"/{guard.token}")
    app.register_error_handler(RulegenError, _refuse)
    app.register_error_handler(OSError, _refuse)
    return app


def _file_routes(session: Session) -> Blueprint:
    routes = Blueprint("file", __name__)

    @routes.get("/")
    def page() -> str:
        words = {"keywords": keywords(), "functions": NAMED_FUNCTIONS}
        return render(
            "workbench.html", session=session, words=words, dialects=DIALECTS, nonce=g.nonce
        )

    @routes.post("/open")
    def open_file() -> dict[str, Any]:
        file, kept = session.open(), session.unsaved.read()
        return {**file._asdict(), "unsaved": kept._asdict() if kept else None}

    @routes.post("/keep")
    def keep() -> dict[str, Any]:
        if (text := _field("text", str | None)) is None:
            session.unsaved.forget()
        else:
            session.unsaved.keep(Snapshot(text, _field("version", str)))
        return {}

    @routes.post("/save")
    def save() -> ResponseReturnValue:
        text = _field("text", str)
        if session.draft(text).errors and not _field("despite_errors", bool, False):
            return {"error": "the rules have errors", "kind": "errors"}, 409
        return {"version": session.save(text, _field("version", str)).version}

    @routes.post("/compare")
    def compare() -> dict[str, Any]:
        file = session.open()
        return {**file._asdict(), "html": differences_panel(file.text, _field("text", str))}

    return routes


def _draft_routes(session: Session) -> Blueprint:
    routes = Blueprint("draft", __name__)

    def sound_rules() -> RuleSet:
        draft = session.draft(_field("text", str))
        if draft.errors or draft.rules is None:
            raise RulegenError("the rules have errors, which must be mended first")
        return draft.rules

    @routes.post("/figures")
    def figures() -> dict[str, Any]:
        draft = session.draft(_field("text", str))
        if draft.errors:
            return {"errors": findings_panel(draft.errors)}
        return {"panels": figure_panels(session, draft, _fields(View))}

    @routes.post("/findings")
    def findings() -> dict[str, Any]:
        draft = session.draft(_field("text", str))
        has_labels = draft.tally is not None and draft.tally.labels is not None
        return findings_panel(draft.findings(), can_recount=has_labels)

    @routes.post("/recount")
    def recount() -> dict[str, Any]:
        rules, dataset = sound_rules(), session.dataset
        if dataset is None:
            raise RulegenError("a recount needs a table")
        target = dataset.label_header(rules.base)
        counted, _ = refresh_with_summary(rules, dataset.cells, target=target, **dataset.reading)
        return {"text": str(counted)}

    @routes.post("/consult")
    def consult() -> dict[str, Any]:
        rules = session.draft(_field("text", str)).rules
        return dialogue_panel(rules, _field("answers", list), _field("reply", dict | None, None))

    @routes.post("/complete")
    def completions() -> dict[str, Any]:
        before, after = _field("before", str), _field("after", str, "")
        typed, tail, options = complete(before, after, session.known, session.dataset)
        return {"typed": typed, "tail": tail, "options": [option._asdict() for option in options]}

    @routes.post("/download")
    def download() -> Response:
        content = _fields(Download).content(sound_rules(), session)
        return Response(content, mimetype="application/octet-stream")

    return routes


def _learning_routes(session: Session, dataset: Dataset) -> Blueprint:
    routes, learning = Blueprint("learning", __name__), Learning(dataset)

    @routes.post("/choices")
    def choices() -> dict[str, Any]:
        return {"html": learning.form(_fields(Choices), session.known)}

    @routes.post("/learn")
    def learn() -> dict[str, Any]:
        text, html = learning.learn(_fields(Choices))
        return {"text": text, "html": html}

    @routes.post("/progress")
    def progress() -> dict[str, Any]:
        return {"step": learning.step}

    return routes


def _field(name: str, kind: Any, default: Any = ...) -> Any:
    body = request.get_json()
    value = body.get(name, default) if isinstance(body, dict) else ...
    if not isinstance(value, getattr(kind, "__origin__", kind)):
        abort(400, f"The request has no proper {name!r}.")
    return value


def _fields(shape: Any) -> Any:
    """A named tuple, from the request's fields of the same names."""
    kinds, defaults = get_type_hints(shape), shape._field_defaults
    return shape(*(_field(name, kind, defaults.get(name, ...)) for name, kind in kinds.items()))


def _refuse(error: Exception) -> ResponseReturnValue:
    if isinstance(error, ChangedOnDiskError):
        return {"error": str(error), "kind": "changed"}, 409
    if isinstance(error, OSError):
        return {"error": f"{error.filename}: {error.strerror}"}, 422
    return {"error": str(error)}, 422


class Download(NamedTuple):
    kind: str
    dialect: str | None = None
    table: str = ""

    def content(self, rules: RuleSet, session: Session) -> bytes:
        dataset = session.dataset
        rules = RuleSet(rules.base, session.document.path.name, rules.text)
        if self.kind == "report":
            # Hashed as they are in memory, since the files may have changed since.
            settings = dataset.reading if dataset else {}
            return str(report_on(rules, dataset, (None, None), None, settings)).encode()
        if self.kind == "svg":
            return export(rules, "svg").encode()
        if self.kind == "sql":
            return export(rules, "sql", dialect=self.dialect, table=self.table or None).encode()
        if self.kind not in ("csv", "xlsx") or dataset is None:
            raise RulegenError(f"there is no download {self.kind!r}")
        file = BytesIO()
        write_predictions(rules, dataset.cells, file, self.kind, **dataset.reading)
        return file.getvalue()
