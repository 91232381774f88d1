"""The workbench's routes. None of them takes a path: they touch only the session's files."""

import mimetypes
from io import BytesIO
from typing import Any, NamedTuple, cast, get_type_hints

from flask import Blueprint, Flask, Response, abort, g, request
from flask.typing import ResponseReturnValue

from rulegen.api.dataset import Dataset
from rulegen.api.exporting import export
from rulegen.api.ruleset import RuleSet
from rulegen.api.scoring import write_predictions
from rulegen.exports.sql.dialects import DIALECTS, DialectName
from rulegen.language.limits import MAX_CHARACTERS
from rulegen.language.parser import keywords
from rulegen.reporting.report import report_on
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import counted
from rulegen.workbench.choices import Form, name_controls
from rulegen.workbench.completion import FUNCTIONS, complete
from rulegen.workbench.consulting import Dialogue, dialogue_panel
from rulegen.workbench.document import ChangedOnDiskError, Snapshot
from rulegen.workbench.guard import Guard
from rulegen.workbench.learning import form_panel
from rulegen.workbench.panels import View, render
from rulegen.workbench.panels.figures import figure_panels
from rulegen.workbench.panels.text import differences_panel, findings_panel
from rulegen.workbench.session import Draft, Layout, Session

_BYTES_A_CHARACTER = 6  # at most, in JSON


def create_app(session: Session, guard: Guard) -> Flask:
    # Some Windows registries call it plain text, and browsers then refuse to run it.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__, static_url_path=f"/{guard.token}/static")
    app.config["MAX_CONTENT_LENGTH"] = _BYTES_A_CHARACTER * MAX_CHARACTERS
    guard.protect(app)
    shared = Blueprint("shared", "rulegen.reporting", "static", "/shared")
    learning = [_learning_routes(session)] if session.dataset else []
    for blueprint in (shared, _file_routes(session), _draft_routes(session), *learning):
        app.register_blueprint(blueprint, url_prefix=f"/{guard.token}")
    app.register_error_handler(RulegenError, _refuse)
    app.register_error_handler(OSError, _refuse)
    return app


def _file_routes(session: Session) -> Blueprint:
    routes = Blueprint("file", __name__)

    @routes.get("/")
    def page() -> str:
        words = {"keywords": keywords(), "functions": FUNCTIONS}
        return render(
            "workbench.html", session=session, words=words, dialects=DIALECTS, nonce=g.nonce
        )

    @routes.post("/open")
    def open_file() -> dict[str, Any]:
        """The text is left out if the page has this version already."""
        file, unsaved = session.open()
        text = None if file.version == _field("version", str | None, None) else file.text
        return {"text": text, "version": file.version, "unsaved": list(unsaved)}

    @routes.post("/layout")
    def layout() -> dict[str, str]:
        return {name: value for name, value in session.recall_layout()._asdict().items() if value}

    @routes.post("/keep")
    def keep() -> dict[str, Any]:
        page = _field("page", str)
        if (text := _field("text", str | None)) is None:
            session.unsaved.forget(page)
        else:
            session.unsaved.keep(page, Snapshot(text, _field("version", str)))
        return {}

    @routes.post("/unsaved")
    def unsaved_text() -> dict[str, Any]:
        file, unsaved = session.open()
        edit = unsaved.get(_field("page", str), file)
        html = differences_panel(file.text, edit.text, ("Saved", "Unsaved"))
        return {**edit._asdict(), "html": html}

    @routes.post("/save")
    def save() -> ResponseReturnValue:
        draft = _draft(session)
        if draft.errors and not _field("despite_errors", bool, False):
            return {"error": "the rules have errors", "kind": "errors"}, 409
        return {"version": session.document.save(draft.text, _field("version", str)).version}

    @routes.post("/compare")
    def compare() -> dict[str, Any]:
        file = session.document.read()
        html = differences_panel(file.text, _field("text", str), ("Theirs", "Mine"))
        return {"version": file.version, "html": html}

    return routes


def _draft_routes(session: Session) -> Blueprint:
    routes = Blueprint("draft", __name__)

    @routes.post("/figures")
    def figures() -> dict[str, Any]:
        draft = _draft(session)
        if draft.errors:
            return {"errors": findings_panel(draft.errors)}
        is_shown = _field("is_shown", bool, True)
        return {"panels": figure_panels(session, draft, _fields(View)) if is_shown else {}}

    @routes.post("/findings")
    def findings() -> dict[str, Any]:
        draft = _draft(session)
        has_table = draft.dataset is not None
        return findings_panel(draft.findings(), has_table=has_table, can_recount=draft.has_labels)

    @routes.post("/recount")
    def recount() -> dict[str, Any]:
        return {"text": str(_draft(session).recount(_field("calibrate", bool, False)))}

    @routes.post("/consult")
    def consult() -> dict[str, Any]:
        return dialogue_panel(_draft(session).rules, _fields(Dialogue))

    @routes.post("/complete")
    def completions() -> dict[str, Any]:
        before, after = _field("before", str), _field("after", str, "")
        typed, tail, options = complete(before, after, session.known, _dataset(session))
        return {"typed": typed, "tail": tail, "options": [option._asdict() for option in options]}

    @routes.post("/download")
    def download() -> Response:
        draft, name = _draft(session), session.document.path.name
        if draft.text != session.document.read().text:
            name += " (unsaved text)"
        content = _fields(Download).content(draft, name)
        return Response(content, mimetype="application/octet-stream")

    return routes


def _learning_routes(session: Session) -> Blueprint:
    routes = Blueprint("learning", __name__)

    def form() -> Form:
        draft = _draft(session)
        assert draft.dataset is not None
        # What a text with an error records is taken from the last one that loaded.
        earlier = draft.rules.base if draft.rules else session.known if draft.text else None
        return Form(draft.dataset, earlier, _field("choices", dict, {}))

    @routes.post("/table")
    def table() -> dict[str, Any]:
        dataset = _dataset(session)
        assert dataset is not None
        session.keep_layout(_fields(Layout))
        return {"name": dataset.name, "rows": counted(dataset.cells.height, "row")}

    @routes.post("/choices")
    def choices() -> dict[str, Any]:
        return {"html": form_panel(form())}

    @routes.post("/learn")
    def learn() -> dict[str, Any]:
        return {"text": session.learning.learn(form())}

    @routes.post("/progress")
    def progress() -> dict[str, Any]:
        return {"step": session.learning.step}

    @routes.errorhandler(RulegenError)
    def refuse(error: RulegenError) -> ResponseReturnValue:
        return {"error": name_controls(str(error))}, 422

    return routes


def _dataset(session: Session) -> Dataset | None:
    return session.dataset_for(_fields(Layout))


def _draft(session: Session) -> Draft:
    return session.draft(_field("text", str), _dataset(session))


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

    def content(self, draft: Draft, name: str) -> bytes:
        dataset = draft.dataset
        rules = RuleSet(draft.require_rules().base, name, draft.text)
        if self.kind == "report":
            # Hashed as they are in memory, since the files may have changed since.
            settings = dataset.reading if dataset else {}
            return str(report_on(rules, dataset, None, None, settings)).encode()
        if self.kind == "svg":
            return export(rules, "svg").encode()
        if self.kind == "sql":
            dialect = cast(DialectName | None, self.dialect)  # `export` refuses any other
            return export(rules, "sql", dialect=dialect, table=self.table or None).encode()
        if self.kind not in ("csv", "xlsx") or dataset is None:
            raise RulegenError(f"there is no download {self.kind!r}")
        file = BytesIO()
        write_predictions(
            draft.refresh_confidences(),
            dataset.cells,
            file,
            self.kind,
            keep_semicolons=True,
            **dataset.reading,
        )
        return file.getvalue()
