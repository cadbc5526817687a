"""Fetches a published file, and checks it."""

import gzip
import hashlib
import zlib
from http.client import HTTPException
from urllib.request import urlopen

from hwflow_board.errors import ToolError

_TIMEOUT_S = 60
_MAX_BYTES = 2**30


def fetch(url: str, sha256: str | None, remedy: str) -> bytes:
    """The file's contents. A .gz is unpacked before the check, so a mirror may recompress it."""
    remedy = f"Check the network and try again, or {remedy}."
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            source = gzip.GzipFile(fileobj=response) if url.endswith(".gz") else response
            content = source.read(_MAX_BYTES)
    except (OSError, EOFError, ValueError, HTTPException, zlib.error) as error:
        raise ToolError(f"Could not download {url}: {error}.", remedy) from error
    if sha256 and (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise ToolError(
            f"{url} is not the published file: its checksum is {found}, not {sha256}.", remedy
        )
    return content
