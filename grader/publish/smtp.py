"""Hands mails to a server, over verified TLS only, and notes each one before and after."""

import re
import smtplib
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from email.message import EmailMessage
from email.utils import parseaddr
from urllib.parse import urlsplit

from grader.decisions import Slot
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.publish.letters import Outgoing
from grader.publish.login import Login
from grader.text import clip, printable

_SECONDS = 60
_FIRST_WAIT = 0.5
# Microsoft 365 takes 30 mails a minute.
_LONGEST_PAUSE = 3


class Rejected(Exception):
    """The server has said no to one mail, which therefore did not go."""


class Deferred(Exception):
    """The mail did not go, but may later."""


class Interrupted(Exception):
    """The connection was lost before the server's answer, so the mail may have gone."""


class Outbox:
    """A connection that is made again when it is lost. A UserError means that no other mail can go either.

    `server` is `host` or `host:port`. Port 465, or `smtps://` before it, means TLS from the start. `patience` is the
    most seconds to wait for one mail.
    """

    def __init__(self, server: str, login: Login, book: Gradebook, patience: float, say: Callable[[str], None]) -> None:
        self.server, self.login, self.book, self.patience, self.say = server, login, book, patience, say
        self._has_connected = False
        self._connection: smtplib.SMTP | None = None
        self._pause = 0.0
        # Of the slot that a failed try has written.
        self._versions: dict[Slot, int] = {}

    def send(self, letter: Outgoing, message: EmailMessage) -> None:
        """Tries again, ever more slowly, while the mail surely has not gone. Later mails then keep a distance."""
        time.sleep(self._pause)
        waited, self._versions = 0.0, {}
        while True:
            try:
                self._try(letter, message)
            except Deferred as error:
                if waited >= self.patience:
                    raise
                wait = min(waited + _FIRST_WAIT, self.patience - waited)
                self.say(f"{error} (trying again in {wait:g} s)")
                time.sleep(wait)
                waited += wait
            else:
                self._pause = min(max(self._pause, waited), _LONGEST_PAUSE)
                return

    def close(self) -> None:
        if self._connection:
            with suppress(OSError):
                self._connection.quit()
        self._drop()

    def _drop(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _try(self, letter: Outgoing, message: EmailMessage) -> None:
        is_new, sender = self._connection is None, parseaddr(message["From"])[1]
        connection = self._connection = self._connection or self._connect()
        try:
            code, text = connection.mail(sender)
            if code >= 500 and is_new:
                raise UserError(f"{self.server} takes no mail from {sender}: {self._reason(code, text)}")
            if code >= 400:
                # The token may have run out, or the server may take only so many mails on one connection.
                self.close()
                raise Deferred(self._reason(code, text))
            self._expect(connection.rcpt(letter.address))
            self._hand_over(connection, letter, message.as_bytes())
        except (Rejected, Deferred):
            try:
                self._expect(connection.rset())
            except (OSError, Rejected, Deferred):
                self._drop()
            raise
        except OSError as error:
            self._drop()
            raise Deferred(f"the connection was lost: {error}") from None

    def _hand_over(self, connection: smtplib.SMTP, letter: Outgoing, content: bytes) -> None:
        """The mail is on record as of unknown fate from before its first byte goes until the server has answered."""
        place, store = letter.slot, self.book.store
        # This also stops a second `grade send` that runs at the same time.
        self.book.decide({place: letter.record(is_accepted=False)}, self._versions)
        try:
            self._expect(connection.docmd("DATA"), 300)
            try:
                connection.send(re.sub(rb"(?m)^\.", b"..", content.removesuffix(b"\r\n")) + b"\r\n.\r\n")
                self._expect(connection.getreply())
            except OSError as error:
                self._drop()
                raise Interrupted(str(error)) from None
            except KeyboardInterrupt:
                self._drop()
                raise
        except (Rejected, Deferred, OSError):
            self._versions = store.write({place: self.book.decisions.current.get(place)})
            raise
        store.write({place: letter.record(is_accepted=True)})

    def _expect(self, reply: tuple[int, bytes], wanted: int = 200) -> None:
        code, text = reply
        if code >= 400:
            raise (Deferred if code < 500 else Rejected)(self._reason(code, text))
        if not wanted <= code < wanted + 100:
            raise smtplib.SMTPException("the server's answer makes no sense")

    def _reason(self, code: int, text: bytes | str) -> str:
        words = (text.decode(errors="replace") if isinstance(text, bytes) else text).split()
        return printable(clip(self.login.without_secrets(f"{code} {' '.join(words)}"), 500))

    def _connect(self) -> smtplib.SMTP:
        server = self.server
        self.login.prepare()
        try:
            connection = _open(server, self.login)
        except ssl.SSLCertVerificationError as error:
            raise UserError(
                f"The certificate of {server} cannot be verified: {error.verify_message}. Check the server's name, "
                "or put your institution's certificate authority into the file that SSL_CERT_FILE names."
            ) from None
        except smtplib.SMTPResponseException as error:
            reason = self._reason(error.smtp_code, error.smtp_error)
            if 400 <= error.smtp_code < 500:
                raise Deferred(reason) from None
            if not isinstance(error, smtplib.SMTPAuthenticationError):
                raise UserError(f"{server} refused the connection: {reason}") from None
            if self.login.token_command:
                raise UserError(f"{server} did not accept the token of {self.login.user}: {reason}") from None
            raise UserError(
                f"{server} did not accept the password of {self.login.user}: {reason}\n"
                "It may want an app password, or a token from --token-command."
            ) from None
        except smtplib.SMTPNotSupportedError as error:
            raise UserError(
                f"{server} cannot be used: {error} Mail is only sent over TLS; try port 587 or 465."
            ) from None
        except (OSError, ValueError) as error:
            if self._has_connected:
                raise Deferred(f"cannot connect again: {error}") from None
            if type(error) is smtplib.SMTPException:
                raise UserError(f"{server} takes no password: {error} Use --token-command.") from None
            raise UserError(f"Cannot connect to {server}: {error}. Check --server, which is host:port.") from None
        self._has_connected = True
        return connection


def _open(server: str, login: Login) -> smtplib.SMTP:
    context = ssl.create_default_context()
    address = urlsplit(server if "://" in server else f"smtp://{server}")
    host, port = address.hostname or "", address.port or (465 if address.scheme == "smtps" else 587)
    if is_implicit := address.scheme == "smtps" or port == 465:
        connection: smtplib.SMTP = smtplib.SMTP_SSL(host, port, timeout=_SECONDS, context=context)
    else:
        connection = smtplib.SMTP(host, port, timeout=_SECONDS)
    try:
        if not is_implicit:
            connection.starttls(context=context)
        connection.ehlo_or_helo_if_needed()
        login.log_in(connection)
    except BaseException:
        connection.close()
        raise
    return connection
