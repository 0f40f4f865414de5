"""Makes a mail, or a draft of it, in the form that the standards allow."""

import re
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid, parseaddr

from grader.inbox.tree import Envelope

# MIME allows 76 characters in a line. Message ids are set raw, since folding would turn a long one into encoded words.
_POLICY = SMTP.clone(cte_type="7bit", max_line_length=76, refold_source="none")


def new_mail(sender: str, address: str, subject: str, text: str, thread: Envelope | None) -> EmailMessage:
    """With a `thread` it is a reply, and has that mail's subject if there is one."""
    thread = thread or Envelope()
    message = EmailMessage(_POLICY)
    message["To"] = address
    if sender:
        message["From"] = sender
    # The library would decode what looks like an encoded word, which could hold a line break.
    theirs = re.sub(r"^re: *", "", thread.subject, flags=re.IGNORECASE).replace("=?", "= ?")
    message["Subject"] = f"Re: {theirs}" if theirs else subject
    message["Date"] = formatdate(localtime=True)
    message.set_raw("Message-ID", make_msgid(domain=parseaddr(sender)[1].partition("@")[2] or "grader.invalid"))
    if thread.message_id:
        message.set_raw("In-Reply-To", thread.message_id)
        message.set_raw("References", "\n ".join([*thread.references.split(), thread.message_id]))
    message.set_content(text, cte="quoted-printable")
    return message


def as_draft(message: EmailMessage) -> bytes:
    """Outlook and Thunderbird know an unsent mail by the first header, and Apple Mail by the second."""
    message["X-Unsent"] = "1"
    message["X-Uniform-Type-Identifier"] = "com.apple.mail-draft"
    return message.as_bytes()
