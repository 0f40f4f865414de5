"""Renders code as coloured HTML, with all of its text escaped."""

import keyword
import re
import tokenize
from html import escape as html_escape

from markupsafe import Markup, escape

# Each group is a class of the style sheet. Pygments is not used: its Python lexer is 16 times as slow, and takes
# quadratic time on some input, such as `match` followed by many spaces.
_TOKEN = re.compile(
    r"(?P<c>#.*)"
    r"|(?P<s>(?P<quote>\"{3}|'{3})(?s:\\.|.)*?(?:(?P=quote)|\Z)|(?P<mark>[\"'])(?:\\.|.)*?(?:(?P=mark)|$))"
    rf"|\b(?=\w)(?:(?P<k>{'|'.join(keyword.kwlist)})\b|(?=\d)(?P<n>{tokenize.Number})|(?<=def )(?P<f>\w+))",
    re.MULTILINE,
)


def highlighted(code: str, first: int = 1) -> Markup:
    """The code in colour, with line numbers that start at `first`."""

    def styled(token: re.Match[str]) -> str:
        start = f"<i class={token.lastgroup}>"
        return start + token[0].replace("\n", f"</i>\n{start}") + "</i>"

    numbered = enumerate(_TOKEN.sub(styled, html_escape(code, quote=False)).split("\n"), first)
    body = "".join([f"<b>{number}</b>{line}\n" for number, line in numbered])
    return Markup(f'<pre class="code">{body}</pre>')


def with_code(message: str) -> Markup:
    """A message, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(message))))
