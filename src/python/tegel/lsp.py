"""The language server behind `tegel lsp`, for algorithms and schedules."""

import asyncio
import re
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tegel import __version__, _editing
from tegel._editing import Analysis, Finding, Name

_PAUSE_SECONDS = 0.15  # for the typing to stop
_KINDS = {
    "an array": types.CompletionItemKind.Field,
    "a const": types.CompletionItemKind.Constant,
    **dict.fromkeys(("a fn", "built in", "a reduction"), types.CompletionItemKind.Function),
}

server = LanguageServer("tegel", __version__)
_analyses: dict[str, Analysis] = {}
_pending: dict[str, asyncio.Task[None]] = {}


def _path(uri: str) -> Path:
    return Path(to_fs_path(uri) or uri)


def _read(path: Path) -> str:
    """As the editor has it, saved or not."""
    for document in list(server.workspace.text_documents.values()):
        if _path(document.uri) == path:
            return str(document.source)
    return path.read_text("utf-8-sig", "replace")


def _range(path: Path, line: int, start: int, end: int) -> types.Range:
    """From a line that counts from 1, and characters that count from 0."""
    text = "".join(_editing.split_lines(_read(path))[line - 1 : line])
    units = server.workspace.position_codec.client_num_units
    return types.Range(*(types.Position(line - 1, units(text[:at])) for at in (start, end)))


def _location(path: str | None, line: int, column: int, width: int) -> types.Location | None:
    """None for a library that is built in."""
    if not path or not Path(path).is_absolute():
        return None
    place = _range(Path(path), line, column - 1, column - 1 + width)
    return types.Location(Path(path).as_uri(), place)


def _diagnostic(path: Path, finding: Finding) -> types.Diagnostic:
    first, *rest = finding.remarks
    places = [(each, _location(*each[2:5], _editing.marked_width(each))) for each in rest]
    said = [f"{each.severity}: {each.message}" for each, place in places if not place]
    start = first.column - 1
    return types.Diagnostic(
        _range(path, first.line, start, start + _editing.marked_width(first)),
        "\n".join([first.message, *said]),
        types.DiagnosticSeverity["Information" if finding.is_advice else first.severity.title()],
        source="tegel",
        related_information=[
            types.DiagnosticRelatedInformation(place, each.message)
            for each, place in places
            if place
        ],
    )


async def _refresh(uri: str) -> None:
    await asyncio.sleep(_PAUSE_SECONDS)
    path = _path(uri)
    analysis = await asyncio.to_thread(_editing.analyse, path, _read)
    if not analysis.names and uri in _analyses:  # a line is half typed
        analysis = analysis._replace(names=_analyses[uri].names)
    _analyses[uri] = analysis
    found = [_diagnostic(path, finding) for finding in analysis.findings]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found))


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
async def _changed(params: types.DidSaveTextDocumentParams) -> None:
    """An algorithm may belong to any schedule, and a saved file may be imported anywhere."""
    changed, is_saved = (
        params.text_document.uri,
        isinstance(params, types.DidSaveTextDocumentParams),
    )
    for uri in server.workspace.text_documents:
        if uri == changed or is_saved or (changed.endswith(".alg") and uri.endswith(".sched")):
            if uri in _pending:
                _pending[uri].cancel()
            _pending[uri] = asyncio.create_task(_refresh(uri))


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    _analyses.pop(uri, None)
    if uri in _pending:
        _pending.pop(uri).cancel()
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


async def _analysis(uri: str) -> Analysis:
    """Of the text as it is now."""
    await asyncio.sleep(0)
    while uri in _pending and not _pending[uri].done():
        await asyncio.wait([_pending[uri]])
    return _analyses.get(uri, Analysis([], {}, {}))


async def _context(
    params: types.HoverParams | types.DefinitionParams | types.CompletionParams,
) -> tuple[str, dict[str, Name], dict[str, str]]:
    """The word at the place, the names that it could be, and the transforms."""
    uri, number = params.text_document.uri, params.position.line
    analysis, path = await _analysis(uri), _path(uri)
    document = server.workspace.get_text_document(uri)
    line = "".join(_editing.split_lines(document.source)[number : number + 1])
    at = document.position_from_client_units(params.position).character
    words = re.finditer(r"%?[A-Za-z_]\w*(@\d+)?", line.partition("#")[0])
    word = next((found[0] for found in words if found.start() <= at <= found.end()), "")
    families = {name.partition("@")[0]: each for name, each in analysis.names.items()}
    own = _editing.local_names(path, document.source, number + 1)
    if path.suffix != ".sched":
        return word, families | analysis.names | own, {}
    return word, own | families | analysis.names, analysis.transforms


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(params: types.HoverParams) -> types.Hover | None:
    word, names, transforms = await _context(params)
    if word in transforms:
        return types.Hover(_markdown(f"`{word}`: {transforms[word]}"))
    if not (name := names.get(word)):
        return None
    said = f"`{name.name}` is {name.kind}" + f": `{name.detail}`" * bool(name.detail)
    return types.Hover(_markdown(said + f"\n\n```\n{name.text.strip()}\n```" * bool(name.text)))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
async def _definition(params: types.DefinitionParams) -> types.Location | None:
    word, names, _ = await _context(params)
    name = names.get(word)
    return _location(name.path, name.line, name.column, len(word)) if name else None


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["%"]))
async def _completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    _, names, transforms = await _context(params)
    items = [
        types.CompletionItem(
            label,
            kind=_KINDS.get(name.kind, types.CompletionItemKind.Variable),
            detail=name.detail or name.kind,
        )
        for label, name in names.items()
        if name.path or not transforms
    ]
    return items + [
        types.CompletionItem(
            name, kind=types.CompletionItemKind.Keyword, documentation=_markdown(help)
        )
        for name, help in transforms.items()
    ]


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
async def _quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction]:
    uri, first, last = params.text_document.uri, params.range.start.line, params.range.end.line
    return [
        types.CodeAction(
            fix.title,
            types.CodeActionKind.QuickFix,
            [_diagnostic(_path(uri), finding)],
            edit=types.WorkspaceEdit(
                {uri: [types.TextEdit(_range(_path(uri), *fix[1:4]), fix.text)]}
            ),
        )
        for finding in (await _analysis(uri)).findings
        if (fix := finding.fix) and first <= finding.remarks[0].line - 1 <= last
    ]


def serve() -> None:
    server.start_io()
