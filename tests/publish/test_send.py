"""`grade send`, against a real SMTP server on loopback."""

import json
import shlex
import shutil
import socket
import ssl
import sys
import time
from base64 import b64decode
from contextlib import ExitStack
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from grader.inbox.submission import Submission
from grader.inbox.tree import Envelope
from grader.publish.composing import new_mail
from grader.publish.letters import own_thread
from grader.students.student import Handle, Student
from tests.classroom import MAILS, graded_class, refused, run, set_deadline
from tests.forked import forked_grade
from tests.post import DUE, ROSTER, TA, eml, work, zipped
from tests.support import students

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


class University(PostOffice):
    """Takes each token once and no password, wants time between mails, and drops the connection once."""

    def __init__(self):
        super().__init__()
        self.tokens, self.lines, self.last, self.throttled, self.drop = [], [], 0, 0, "kim.lee@example.edu"

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer, *_ = b64decode(arguments[1]).decode().split("\1")
        token = bearer.removeprefix("auth=Bearer ")
        if user == f"user={TA}" and token.startswith("secret-") and token not in self.tokens:
            self.tokens.append(token)
            return AuthResult(success=True)
        await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=False, handled=False, message=f"535 5.7.3 {token} has expired ({arguments[1]})")

    async def auth_PLAIN(self, server, arguments):
        return AuthResult(success=False, handled=False, message="535 5.7.139 basic authentication is disabled")

    auth_LOGIN = auth_PLAIN

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == self.drop:
            self.drop = None
            server.transport.abort()
        return await super().handle_RCPT(server, session, envelope, address, options)

    async def handle_DATA(self, server, session, envelope):
        if len(self.mails) == 1 and (not self.throttled or time.monotonic() - self.last < 0.4):
            self.throttled += 1
            return "421 4.4.2 submission rate exceeded"
        self.last = time.monotonic()
        self.lines += envelope.content.splitlines()
        return await super().handle_DATA(server, session, envelope)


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

    def serve(tls="tls_context", name="127.0.0.1", office=office):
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
    draft = message_from_bytes((out / "drafts/ben.eml").read_bytes())
    assert (draft["To"], draft["X-Uniform-Type-Identifier"]) == ("b.mueller@example.edu", "com.apple.mail-draft")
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
    failed = forked_grade("send", inbox, *options, "--patience", 0.1)
    assert (failed.returncode, failed.stderr, office.addresses) == (1, "", ["b.mueller", "kim.lee", "kim.lee2"])
    assert ("450 mailbox busy" in failed.stdout, "not known whether it went" in failed.stdout) == (True, True)
    office.refuse = office.hang_up = None
    shutil.rmtree(course / "reports")
    run("batch", inbox)
    assert "kim1 may or may not have been sent" in run("send", inbox, *options)
    assert office.addresses[3:] == ["ada"]
    run("send", inbox, *options, "--again", "kim1")
    assert office.addresses[4:] == ["kim.lee"]


def test_nothing_goes_without_verified_tls_and_the_password(course, office, serve):
    inbox = graded_class(course)
    assert "only sent over TLS" in refused("send", inbox, *serve(None))
    assert "cannot be verified" in refused("send", inbox, *serve(name="other.example.edu"))
    assert "did not accept the password" in refused("send", inbox, *serve(), GRADER_SMTP_PASSWORD="wrong")
    assert office.mails == []


def test_each_student_gets_one_mail_through_a_server_that_wants_tokens_and_patience(course, serve):
    inbox, options = graded_class(course), serve(office=(university := University()))

    def command(token):
        return shlex.join([sys.executable, "-S", "-c", f"import os; print({token})"])

    assert "basic authentication is disabled" in refused("send", inbox, *options)
    expired = refused("send", inbox, *options, "--token-command", command("'stale-token'"))
    assert "535 5.7.3 [hidden] has expired ([hidden])" in expired
    assert "secret" not in refused("send", inbox, *options, "--token-command", command("'Bearer secret-1'"))

    fresh = command("'secret-' + os.urandom(8).hex()")
    with (course / "reference/course.toml").open("a") as settings:
        settings.write(f"\n[mail]\ntoken_command = {json.dumps(fresh)}\n")
    shown = run("send", inbox, *options)
    assert university.addresses == ["ada", "b.mueller", "kim.lee", "kim.lee2"]
    assert ("421 4.4.2 submission rate exceeded" in shown, "connection was lost" in shown) == (True, True)
    assert (len(university.tokens) > 1, "secret" in shown) == (True, False)
    assert max(len(line) for line in university.lines if not line.startswith(b"Message-ID")) <= 76
    assert "Sent 0 of 0" in run("send", inbox, *options)


def test_a_partner_is_answered_only_in_a_thread_that_they_have_seen():
    ada = Student("ada", email="ada@example.edu", handles=(Handle("mail", "ada@home.example.edu"),))
    ben, cy = Student("ben", email="Ben@example.edu"), Student("cy", email="cy@example.edu")
    thread = Envelope("ada@home.example.edu", message_id=f"<{'x' * 120}@example.edu>", recipients=("ben@example.edu",))
    group = Submission((ada, ben, cy), thread=thread)
    assert [own_thread(member, group) for member in group.owners] == [thread, thread, None]
    assert own_thread(cy, Submission((cy,), thread=thread)) == thread
    assert f"In-Reply-To: {thread.message_id}\r\n" in new_mail(TA, ada.email, "", "", thread).as_bytes().decode()


def test_those_whose_mail_could_not_be_used_are_told_once_what_to_send(course, office, serve):
    forged = {"Authentication-Results": "mx.example.edu; dmarc=fail"}
    mails = [
        eml("ada@example.edu", {"toy.rar": "Rar!", "more.zip": zipped({})}),
        eml("b.mueller@example.edu", {"toy.ipynb": ""}),
        eml("dee@example.edu", text="See https://drive.google.com/abc"),
        eml("kim.lee@example.edu", {"toy.rar": "Rar!"}),
        eml("kim.lee@example.edu", {"toy.ipynb": work()}, -2),
        eml("kim.lee2@example.edu", **forged),
        eml("away@example.edu", **{"Auto-Submitted": "auto-replied"}),
        eml("MAILER-DAEMON@example.edu"),
        eml(TA, to="ada@example.edu"),
    ]
    inbox = graded_class(course, {f"{n}.eml": mail for n, mail in enumerate(mails)} | {"roster.csv": ROSTER})
    options = ["--unusable", *serve()[2:]]
    assert "dee@example.edu: only a link" in run("send", inbox, *options, "--drafts")
    assert (len([*course.glob("reports/toy/drafts/*")]), office.mails) == (3, [])
    run("send", inbox, *options, "--yes")
    assert office.addresses == ["ada", "dee", "b.mueller"]
    ada, dee, ben = (mail.get_content() for _, mail in office.mails)
    assert ["cannot open toy.rar" in ada, "more.zip is empty" in ada, "attach" in dee, "is empty" in ben] == [True] * 4
    assert office.mails[0][1]["In-Reply-To"] == message_from_bytes(mails[0])["Message-ID"]
    assert "Sent before, and unchanged: 2" in run("send", inbox, *options, "--yes", "--again", "dee@example.edu")
    assert office.addresses[3:] == ["dee"]
