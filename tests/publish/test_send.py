"""`grade send`, against a real SMTP server on loopback."""

import shutil
import socket
import ssl
from contextlib import ExitStack
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.classroom import MAILS, graded_class, refused, run, set_deadline
from tests.post import DUE, TA
from tests.support import grade, students

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:aiosmtpd", "ignore::UserWarning:aiosmtpd")


class PostOffice:
    """Keeps what it is sent. It may turn an address away, or hang up after taking a mail without answering."""

    def __init__(self):
        self.mails, self.refuse, self.hang_up = [], None, None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == self.refuse:
            return "450 mailbox busy"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        (address,) = envelope.rcpt_tos
        self.mails.append((address, message_from_bytes(envelope.content, policy=policy.default)))
        if address == self.hang_up:
            server.transport.abort()
        return "250 OK"

    @property
    def addresses(self):
        return [address.partition("@")[0] for address, _ in self.mails]


@pytest.fixture
def office():
    return PostOffice()


@pytest.fixture
def serve(office, tmp_path, monkeypatch):
    """Starts a server, and gives the options with which to send through it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("GRADER_SMTP_PASSWORD", "sesame")

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (TA.encode(), b"sesame"), handled=False)

    def serve(tls="tls_context", name="127.0.0.1"):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        settings = {tls: context} if tls else {}
        server = Controller(
            office, "127.0.0.1", port, authenticator=check, auth_required=True, auth_require_tls=False, **settings
        )
        server.start()
        stack.callback(server.stop)
        scheme = "smtps://" if tls == "ssl_context" else ""
        return ["--yes", "--provisional", "--server", f"{scheme}127.0.0.1:{port}", "--sender", f"The TAs <{TA}>"]

    with ExitStack() as stack:
        yield serve


def test_each_student_gets_their_own_report_once_as_a_reply(course, office, serve):
    inbox, options, out = graded_class(course), serve(), course / "reports/toy"
    shown = run("send", inbox, "--drafts", *options[1:])
    assert "ben <b.mueller@example.edu>: students/ben.html, 4.5 of 10, provisional" in shown
    assert message_from_bytes((out / "drafts/ben.eml").read_bytes())["To"] == "b.mueller@example.edu"
    assert "--provisional" in refused("send", inbox, "--yes", *options[2:])
    assert "Nothing was sent" in run("send", inbox, *options[1:])
    assert office.mails == []

    run("send", inbox, *options)
    assert office.addresses == ["ada", "b.mueller", "kim.lee", "kim.lee2"]
    for (_, mail), entry in zip(office.mails, students(out).values(), strict=True):
        assert [part.get_payload(decode=True) for part in mail.iter_attachments()] == [
            (out / entry["report"]).read_bytes()
        ]
    reply = office.mails[0][1]
    assert (reply["Subject"], reply["In-Reply-To"]) == (
        "Re: Meine Lösung",
        message_from_bytes(MAILS["ada.eml"])["Message-ID"],
    )

    set_deadline(course, DUE + timedelta(days=1))
    assert "grade batch" in refused("send", inbox, *options)
    regrade = run("batch", inbox)
    assert [line.strip() for line in regrade.splitlines() if "Changed" in line] == [
        "Changed: ben, from 4.5 to 5, and has already been sent a report"
    ]
    assert "--changed" in run("send", inbox, *options)
    run("send", inbox, *serve("ssl_context"), "--changed")
    assert office.addresses[4:] == ["b.mueller"]


def test_after_a_failure_only_what_is_left_is_sent(course, office, serve):
    inbox, options = graded_class(course), serve()
    office.refuse, office.hang_up = "ada@example.edu", "kim.lee@example.edu"
    failed = grade("send", inbox, *options)
    assert (failed.returncode, failed.stderr, office.addresses) == (1, "", ["b.mueller", "kim.lee"])
    assert ("450 mailbox busy" in failed.stdout, "not known whether it went" in failed.stdout) == (True, True)
    office.refuse = office.hang_up = None
    shutil.rmtree(course / "reports")
    run("batch", inbox)
    assert "kim1 may or may not have been sent" in run("send", inbox, *options)
    assert office.addresses[2:] == ["ada", "kim.lee2"]
    run("send", inbox, *options, "--again", "kim1")
    assert office.addresses[4:] == ["kim.lee"]


def test_nothing_goes_without_verified_tls_and_the_password(course, office, serve):
    inbox = graded_class(course)
    assert "only sent over TLS" in refused("send", inbox, *serve(None))
    assert "cannot be verified" in refused("send", inbox, *serve(name="other.example.edu"))
    assert "did not accept the password" in refused("send", inbox, *serve(), GRADER_SMTP_PASSWORD="wrong")
    assert office.mails == []
