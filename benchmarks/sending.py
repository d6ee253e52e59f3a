"""An HTTP sender that costs little, since it shares the cores with what it measures."""

import asyncio
import re
from collections import Counter

_LENGTH, _PAUSE = (re.compile(rb"\r\n%s: (\d+)" % name, re.IGNORECASE) for name in (b"content-length", b"retry-after"))


class Sender:
    """One connection, kept open."""

    def __init__(self, port: int, path: str, headers: dict[str, str], answers: Counter[int], how: str = "POST") -> None:
        """`answers` counts each status, with 0 for a broken connection."""
        lines = [f"{how} {path} HTTP/1.1", "Host: 127.0.0.1", *(f"{name}: {value}" for name, value in headers.items())]
        self.port, self.head, self.answers = port, "\r\n".join(lines).encode(), answers
        self.link: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def deliver(self, body: bytes) -> None:
        """Send until it is taken, waiting as long as it is told to."""
        while True:
            try:
                status, pause_s, answer = await self._post(body)
            except (OSError, asyncio.IncompleteReadError):
                status, pause_s, answer = 0, 1, b""
                self.close()
            self.answers[status] += 1
            if 200 <= status < 300:
                return
            if not pause_s:
                raise RuntimeError(f"The answer was {status}: {answer!r}")
            await asyncio.sleep(pause_s)

    def close(self) -> None:
        if self.link:
            self.link[1].close()
        self.link = None

    async def _post(self, body: bytes) -> tuple[int, int, bytes]:
        reader, writer = self.link = self.link or await asyncio.open_connection("127.0.0.1", self.port)
        if reader.at_eof():
            raise ConnectionResetError
        writer.write(b"%s\r\nContent-Length: %d\r\n\r\n%s" % (self.head, len(body), body))
        head = await reader.readuntil(b"\r\n\r\n")
        length, pause_s = (int(found[1]) if (found := name.search(head)) else 0 for name in (_LENGTH, _PAUSE))
        return int(head[9:12]), pause_s, await reader.readexactly(length)


def to_tierce(port: int, slug: str, token: str, media_type: str, answers: Counter[int]) -> Sender:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": media_type}
    return Sender(port, f"/api/v1/sensors/{slug}/frames", headers, answers)


def by_status(answers: Counter[int]) -> str:
    return ", ".join(f"{status}: {count}" for status, count in sorted(answers.items()))
