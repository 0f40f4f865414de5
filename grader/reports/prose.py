"""Renders Markdown with mathematics as HTML that is safe to show, whoever wrote it."""

import re
from functools import lru_cache
from typing import Any

import nh3
from latex2mathml.converter import convert
from markupsafe import Markup, escape
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# Parsers can be slow on hostile text, so anything longer is shown as it is.
MAX_FORMATTED = 10_000

_MATHML = """math mrow mi mn mo ms mtext mspace msub msup msubsup mfrac msqrt mroot mstyle munder mover munderover
    mtable mtr mtd mpadded mphantom menclose""".split()
_MATHML_ATTRIBUTES = """display mathvariant stretchy fence form accent displaystyle scriptlevel columnalign
    linethickness largeop movablelimits lspace rspace minsize maxsize width""".split()
# Browsers space a word such as "log" or a "∼" only as an operator, and put too much space around a bar.
_SPACING = {
    r"<mi>([a-z]{2,})</mi>": r'<mo lspace=".17em" rspace=".17em">\1</mo>',
    r"<mi>(?:~|&#x0007E;)</mi>": "<mo>∼</mo>",
    r'<mo( stretchy="false">&#x0007C;)': r'<mo lspace="0" rspace="0"\1',
}
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,")


class _Renderer(IPythonRenderer):
    """nbconvert's Markdown, with formulas as MathML, which needs no script."""

    def block_math(self, body: str) -> str:
        return _formula(body, "block")

    def inline_math(self, body: str) -> str:
        return _formula(body, "inline")

    def latex_environment(self, name: str, body: str) -> str:
        return _formula(body if name.startswith("equation") else rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def block_code(self, code: str, info: str | None = None) -> str:
        return f"<pre>{escape(code)}</pre>"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        is_here = url.startswith("attachment:") and url.removeprefix("attachment:") in self.attachments
        return super().image(text, url, title) if is_here or url.startswith("data:") else f"[image: {text}]"

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return f"<h{min(level + 2, 6)}>{text}</h{min(level + 2, 6)}>"


def _only_embedded_images(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        return value if _EMBEDDED_IMAGE.match(value) else None
    return None if value.lstrip().lower().startswith("data:") else value


_PARSER = MarkdownWithMath(_Renderer(escape=False))
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"details", "summary", "header", "footer", "article", "nav"} | set(_MATHML),
    attributes={"a": {"href"}, "img": {"src", "alt"}, **{tag: set(_MATHML_ATTRIBUTES) for tag in _MATHML}},
    attribute_filter=_only_embedded_images,
    url_schemes={"http", "https", "mailto", "data"},
    url_relative="deny",
)


def markdown(text: str, attachments: dict[str, Any] | None = None) -> Markup:
    return _markdown(text, attachments) if attachments else _cached_markdown(text)


def _markdown(text: str, attachments: dict[str, Any] | None = None) -> Markup:
    if len(text) <= MAX_FORMATTED:
        try:
            parser = MarkdownWithMath(_Renderer(escape=False, attachments=attachments)) if attachments else _PARSER
            return Markup(_CLEANER.clean(parser.render(text)))
        except Exception:
            pass  # A student's cell may hold a damaged attachment, or nest deeper than the parser goes.
    return verbatim(text)


def verbatim(text: str) -> Markup:
    return Markup("<pre class='plain'>{}</pre>").format(text)


_cached_markdown = lru_cache(maxsize=512)(_markdown)


@lru_cache(maxsize=2048)
def _formula(latex: str, display: str) -> str:
    try:
        mathml = convert(latex.replace("{aligned}", "{align*}"), display=display)
    except Exception:
        return f"<code>{escape(latex)}</code>"
    for pattern, replacement in _SPACING.items():
        mathml = re.sub(pattern, replacement, mathml)
    return mathml
