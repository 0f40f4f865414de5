"""Reads what the receiving server found out about a mail's sender (`Authentication-Results`, RFC 8601)."""

import re
from collections.abc import Sequence
from itertools import takewhile

_LONGEST = 20_000
_RESULT = re.compile(r";\s*([\w-]+)\s*(?:/\s*\d+\s*)?=\s*(\w+)")


def failed_check(headers: Sequence[str]) -> str:
    """The check by which the mail failed as a whole, or nothing. The topmost header comes first.

    One server may write a header for each check. Those of any other server may be the sender's own invention.
    """
    texts = [_without_comments(header[:_LONGEST]).lower() for header in headers[:10]]
    server = _server(texts[0]) if texts else ""
    own = texts[:1] + list(takewhile(lambda text: server and _server(text) == server, texts[1:]))
    results: list[tuple[str, str]] = _RESULT.findall(";" + ";".join(own))
    dmarc = next((result for method, result in results if method == "dmarc"), "")
    passed = {method for method, result in results if result == "pass"}
    # `compauth` is Microsoft's verdict on the whole, and `auth` says that the sender logged in.
    if dmarc == "pass" or passed & {"compauth", "auth"}:
        return ""
    if dmarc == "fail":
        return "DMARC"
    if passed & {"spf", "dkim"}:
        return ""
    failed = {method for method, result in results if result in ("fail", "hardfail")}
    return next((method.upper() for method in ("spf", "dkim") if method in failed), "")


def _server(text: str) -> str:
    """Microsoft's servers leave their name out."""
    first = text.partition(";")[0].strip()
    return "" if "=" in first else first


def _without_comments(text: str) -> str:
    """Comments and quoted strings repeat what the sender said, which may look like a result."""
    kept, depth, is_quoted = [], 0, False
    for token in re.findall(r'\\.?|[()"]|[^\\()"]+', text, re.DOTALL):
        if token == '"' and not depth:
            is_quoted = not is_quoted
        elif token in ("(", ")") and not is_quoted:
            depth = max(depth + (1 if token == "(" else -1), 0)
        elif not (depth or is_quoted):
            kept.append(token)
    return " ".join(kept)
