"""Hands mails to a server, over verified TLS only, and notes each one before and after."""

import smtplib
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.utils import parseaddr
from urllib.parse import urlsplit

from grader.decisions import Mailed, slot
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.publish.letters import Letter

_SECONDS = 60


class Rejected(Exception):
    """The server has said no to one mail, which therefore did not go."""


class Interrupted(Exception):
    """The connection is lost."""


@contextmanager
def connect(server: str, user: str, password: Callable[[], str]) -> Iterator[smtplib.SMTP]:
    """`server` is `host` or `host:port`. Port 465, or `smtps://` before it, means TLS from the start."""
    context = ssl.create_default_context()
    try:
        address = urlsplit(server if "://" in server else f"smtp://{server}")
        host, port = address.hostname or "", address.port or (465 if address.scheme == "smtps" else 587)
        secret = password() if user else ""
        if is_implicit := address.scheme == "smtps" or port == 465:
            connection: smtplib.SMTP = smtplib.SMTP_SSL(host, port, timeout=_SECONDS, context=context)
        else:
            connection = smtplib.SMTP(host, port, timeout=_SECONDS)
        try:
            if not is_implicit:
                connection.starttls(context=context)
            connection.ehlo()
            if user:
                connection.login(user, secret)
        except BaseException:
            connection.close()
            raise
    except ssl.SSLCertVerificationError as error:
        raise UserError(
            f"The certificate of {server} cannot be verified: {error.verify_message}. Nothing was sent. Check the "
            "server's name, or put your institution's certificate authority into the file that SSL_CERT_FILE names."
        ) from None
    except smtplib.SMTPAuthenticationError:
        raise UserError(f"{server} did not accept the password of {user}. It may want an app password.") from None
    except smtplib.SMTPNotSupportedError as error:
        raise UserError(f"{server} cannot be used: {error} Mail is only sent over TLS; try port 587 or 465.") from None
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot connect to {server}: {error}. Check --server, which is host:port.") from None
    with closing(connection):
        yield connection
        with suppress(OSError):
            connection.quit()


def deliver(connection: smtplib.SMTP, letter: Letter, message: EmailMessage, book: Gradebook) -> None:
    """The mail is on record as of unknown fate from before its first byte goes until the server has answered."""
    place, content = slot(Mailed, letter.totals.id), message.as_bytes()
    try:
        _expect(connection.mail(parseaddr(message["From"])[1]))
        _expect(connection.rcpt(letter.address))
    except Rejected:
        with suppress(OSError):
            connection.rset()
        raise
    except OSError as error:
        raise Interrupted(f"not sent: {error}") from None
    # This also stops a second `grade send` that runs at the same time.
    book.decide({place: letter.record(is_accepted=False)})
    try:
        _expect(connection.data(content))
    except (Rejected, smtplib.SMTPDataError) as error:
        book.store.write({place: book.decisions.current.get(place)})
        with suppress(OSError):
            connection.rset()
        raise Rejected(str(error)) from None
    except OSError as error:
        raise Interrupted(f"it is not known whether it went: {error}") from None
    book.store.write({place: letter.record(is_accepted=True)})


def _expect(reply: tuple[int, bytes]) -> None:
    code, text = reply
    if code >= 400:
        raise Rejected(f"{code} {text.decode(errors='replace')}")
    if not 200 <= code < 300:
        raise smtplib.SMTPException("the server's answer makes no sense")
