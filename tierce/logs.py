"""Every log line passes here, tracebacks included, and leaves without its secrets."""

import logging
import re

HIDDEN = "[hidden]"
SECRETS = re.compile(
    r"""
    tierce(?:_|%5f)[sk](?:_|%5f)[\w:.%-]+       # our tokens and keys
    | (?<=\S\?)[^\s"]*=[^\s"]*                  # a query string, where InfluxDB's clients put their password
    | (?<=://)[^\s/:@]*:[^\s/]*(?=@)            # the password in a server's address
    | (?<=\bBearer[ ])\S{16,} | (?<=\bBasic[ ])[\w+/=]{16,}
    """,
    re.VERBOSE | re.IGNORECASE,
)
MAX_WORD_CHARS = 2000  # which also bounds the search
_LONG_WORD = re.compile(rf"(?<!\S)(\S{{{MAX_WORD_CHARS}}})\S+")


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return SECRETS.sub(HIDDEN, _LONG_WORD.sub(r"\1...", super().format(record)))
