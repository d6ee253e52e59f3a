import re

from django.http import HttpResponse
from rest_framework.request import Request


def wav_response(request: Request, wav: bytes, etag: str) -> HttpResponse:
    """Safari plays nothing from a server that ignores `Range`."""
    headers = {"Accept-Ranges": "bytes", "ETag": etag}
    if request.headers.get("If-None-Match") == etag:
        return HttpResponse(status=304, headers=headers)
    asked = re.fullmatch(r"bytes=(\d{0,15})-(\d{0,15})", request.headers.get("Range", ""))
    if not asked or not any(asked.groups()) or request.headers.get("If-Range", etag) != etag:
        return HttpResponse(wav, "audio/wav", headers=headers)
    first = int(asked[1]) if asked[1] else max(len(wav) - int(asked[2]), 0)
    last = min(int(asked[2]) if all(asked.groups()) else len(wav), len(wav) - 1)
    if first > last:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{len(wav)}"})
    return HttpResponse(
        wav[first : last + 1], "audio/wav", 206, headers=headers | {"Content-Range": f"bytes {first}-{last}/{len(wav)}"}
    )
