"""Write a report as one HTML page, or as Markdown with its figures."""

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from credibly.arguments import refuse_unknown
from credibly.atomic import as_path, replacing
from credibly.checks.examination import Examination
from credibly.errors import ArgumentError, FileError
from credibly.report.blocks import Document, Figure

if TYPE_CHECKING:
    from credibly.fit.fit import Fit

_OWN_FIGURE = re.compile(r"figure-[0-9a-f]{16}\.png")
# All that Markdown, or GitHub's extensions of it, could take for markup or a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|$~&#@!{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")


def report_path(path: Any) -> Path:
    file = as_path(path)
    if file.suffix.lower() not in (".html", ".htm", ".md"):
        raise ArgumentError(f"A report's name ends in .html or .md, and {file.name!r} doesn't.")
    if file.is_dir():
        raise FileError(f"{str(file)!r} is a folder. Name the file to write.")
    return file


def _markdown_text(text: object) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], " ".join(str(text).splitlines()))


def _rendered(template: str, document: Document, **filters: Any) -> bytes:
    environment = Environment(
        loader=PackageLoader("credibly.report"),
        autoescape=template.endswith(".html"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "md": _markdown_text, **filters}
    return environment.get_template(template).render(document=document).encode(errors="replace")


def _write_page(document: Document, file: Path) -> None:
    page = _rendered("report.html", document, encoded=lambda figure: base64.b64encode(figure.png).decode())
    with replacing(file) as out:
        out.write(page)


def _write_markdown(document: Document, file: Path) -> None:
    """Figures are named by their content, so an earlier report keeps its own until this one has replaced it."""
    folder = file.with_name(f"{file.stem}_figures")

    def name(figure: Figure) -> str:
        return f"figure-{hashlib.sha256(figure.png).hexdigest()[:16]}.png"

    text = _rendered("report.md", document, address=lambda figure: quote(f"{folder.name}/{name(figure)}"))
    pictures = {name(figure): figure.png for figure in document.figures}
    for picture, content in (*((folder / key, png) for key, png in pictures.items()), (file, text)):
        with replacing(picture) as out:
            out.write(content)
    for old in folder.glob("*.png"):
        if _OWN_FIGURE.fullmatch(old.name) and old.name not in pictures:
            old.unlink()


def report(
    fit: "Fit",
    path: Any,
    *,
    ask: str | Sequence[str] = (),
    title: str | None = None,
    data_code: str | None = None,
    **unknown: Any,
) -> Path:
    """Write the answer in plain words, with the verdict on the fit and all the evidence, and return the path.

    Args:
        path: Ends in .html for one page that opens offline, or in .md for Markdown beside a folder of figures.
        ask: Statements whose chances to give, as in `prob`: ["b_x > 60"].
        title: The heading.
        data_code: How the data were loaded, such as "cb.read_data('sales.csv')". It is shown in the call, never run.
    """
    from credibly.report.contents import document  # which imports the class that this is a method of

    refuse_unknown(report, unknown)
    file = report_path(path)
    questions: Any = ask if isinstance(ask, list | tuple) else [ask] * (ask is not None)
    chances = {question: fit.prob(question) for question in questions}
    write = _write_markdown if file.suffix.lower() == ".md" else _write_page
    write(document(fit, Examination(fit), chances, title, data_code), file)
    return file
