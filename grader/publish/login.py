"""Logs in to a mail server, with a password or with an OAuth token from a command."""

import re
import shlex
import smtplib
import subprocess
import sys
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field

from grader.errors import UserError

# The command may wait for the TA to sign in with a browser.
_TOKEN_SECONDS = 300


@dataclass
class Login:
    """Without a `user` nobody logs in. A password is asked for once, and a token fetched for each connection."""

    user: str
    password: Callable[[], str]
    token_command: str = ""
    _secrets: list[str] = field(default_factory=list, repr=False)

    def prepare(self) -> None:
        """Before connecting, since a server does not wait for a person."""
        if self.user and self.token_command:
            self._secrets.append(_token(self.token_command))
        elif self.user and not self._secrets:
            self._secrets.append(self.password())

    def log_in(self, connection: smtplib.SMTP) -> None:
        if self.user and self.token_command:
            response = self._response(self._secrets[-1])
            # A challenge means no. The server gives its reason after an empty answer.
            connection.auth("XOAUTH2", lambda challenge=None: response if challenge is None else "")
        elif self.user:
            connection.login(self.user, self._secrets[-1])

    def without_secrets(self, text: str) -> str:
        """A server may repeat what it was sent."""
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "[hidden]")
            for sent in (secret, self._response(secret), f"\0{self.user}\0{secret}"):
                # Or only its start.
                start = b64encode(sent.encode(errors="replace")).decode()[:16]
                text = re.sub(rf"{re.escape(start)}[\w+/=]*", "[hidden]", text)
        return text

    def _response(self, token: str) -> str:
        return f"user={self.user}\1auth=Bearer {token}\1\1"


def _token(command: str) -> str:
    """No message repeats the command or its output, since either may hold a secret."""
    try:
        # Windows splits a command line by itself, and its paths have backslashes.
        words = command if sys.platform == "win32" else shlex.split(command) or [""]
        done = subprocess.run(words, stdout=subprocess.PIPE, timeout=_TOKEN_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise UserError(f"The token command did not end within {_TOKEN_SECONDS} s. Run it by itself.") from None
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise UserError(f"The token command cannot be started: {reason}. It is run without a shell.") from None
    if done.returncode:
        raise UserError(f"The token command failed with exit code {done.returncode}. Run it by itself to see why.")
    if not re.fullmatch(rb"[!-~]+", token := done.stdout.strip()):
        raise UserError("The token command must print the access token, and nothing else.")
    return token.decode()
