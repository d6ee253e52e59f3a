"""Email, through the server that the operator named."""

import smtplib
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage
from django.utils.translation import gettext as _

from apps.alerts.failures import DeliveryError, RefusedError


def no_server() -> str:
    """Why no mail can leave, or nothing if it can."""
    if settings.EMAIL_CONFIGURED:
        return ""
    return _("No mail server is set. The server's operator can name one in EMAIL_URL.")


def send(address: str, key: str, subject: str, text: str) -> None:
    if reason := no_server():
        raise DeliveryError(reason)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    # The ID is the same at each attempt, so that a mailbox can drop a copy. Holiday replies are asked to stay away.
    headers = {"Message-ID": f"<{key}@{domain}>", "Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(subject, text, to=[address], headers=headers).send()
    except smtplib.SMTPRecipientsRefused as error:
        ((code, reply),) = error.recipients.values()
        raise (RefusedError if code >= 500 else DeliveryError)(_answered(code, reply)) from None
    except smtplib.SMTPResponseException as error:
        raise DeliveryError(_answered(error.smtp_code, error.smtp_error)) from None
    except OSError as error:
        raise DeliveryError(_("The mail server cannot be reached: %(reason)s") % {"reason": error}) from None


def _answered(code: int, reply: bytes | str) -> str:
    text = reply if isinstance(reply, str) else reply.decode(errors="replace")
    return _("The mail server answered: %(code)s %(reply)s") % {"code": code, "reply": text}
