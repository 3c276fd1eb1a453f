"""Write a report as one HTML page, or as Markdown with its figures."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from credibly.atomic import PathLike, as_path, replacing
from credibly.checks.examination import Examination
from credibly.errors import ArgumentError, FileError
from credibly.fit.fit import Fit
from credibly.report.blocks import Document, Figure
from credibly.report.contents import document

_OWN_FIGURE = re.compile(r"figure-[0-9a-f]{16}\.png")
# All that Markdown, or GitHub's extensions of it, could take for markup or a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|$~&#@!{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")


def report_path(path: PathLike) -> Path:
    file = as_path(path)
    if file.suffix.lower() not in (".html", ".htm", ".md"):
        raise ArgumentError(f"A report's name ends in .html or .md, and {file.name!r} doesn't.")
    if file.is_dir():
        raise FileError(f"{str(file)!r} is a folder. Name the file to write.")
    return file


def _markdown_text(text: object) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], " ".join(str(text).splitlines()))


def _rendered(template: str, content: Document, **filters: Callable[[Figure], str]) -> bytes:
    environment = Environment(
        loader=PackageLoader("credibly.report"),
        autoescape=template.endswith(".html"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "md": _markdown_text, **filters}
    return environment.get_template(template).render(document=content).encode(errors="replace")


def _write_page(content: Document, file: Path) -> None:
    page = _rendered("report.html", content, encoded=lambda figure: base64.b64encode(figure.png).decode())
    with replacing(file) as out:
        out.write(page)


def _write_markdown(content: Document, file: Path) -> None:
    """Figures are named by their content, so an earlier report keeps its own until this one has replaced it."""
    folder = file.with_name(f"{file.stem}_figures")

    def name(figure: Figure) -> str:
        return f"figure-{hashlib.sha256(figure.png).hexdigest()[:16]}.png"

    text = _rendered("report.md", content, address=lambda figure: quote(f"{folder.name}/{name(figure)}"))
    pictures = {name(figure): figure.png for figure in content.figures}
    for picture, written in (*((folder / key, png) for key, png in pictures.items()), (file, text)):
        with replacing(picture) as out:
            out.write(written)
    for old in folder.glob("*.png"):
        if _OWN_FIGURE.fullmatch(old.name) and old.name not in pictures:
            old.unlink()


def report(
    fit: Fit,
    path: PathLike,
    *,
    ask: str | Sequence[str] = (),
    title: str | None = None,
    data_code: str | None = None,
) -> Path:
    """Write the report and return its path. `Fit.report` describes the arguments."""
    file = report_path(path)
    questions = [ask] if isinstance(ask, str) or not isinstance(ask, Sequence | None) else ask or []
    chances = {question: fit.prob(question) for question in questions}
    write = _write_markdown if file.suffix.lower() == ".md" else _write_page
    write(document(fit, Examination(fit), chances, title, data_code), file)
    return file
