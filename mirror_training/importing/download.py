"""Downloads a file and verifies it."""

import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import sha256

_TIMEOUT = 60


def download(url: str, checksum: str, target: Path) -> Path:
    remedy = "Download it in a browser, and give the file to this command"
    try:
        with urlopen(url, timeout=_TIMEOUT) as response, target.open("wb") as file:
            size = int(response.headers.get("Content-Length", 0)) or None
            with tqdm.wrapattr(response, "read", size, desc="Downloading") as source:
                shutil.copyfileobj(source, file)
    except (OSError, HTTPException, ValueError) as error:
        raise ModelError(f"{url} could not be downloaded ({error}). {remedy}") from error
    if (found := sha256(target)) != checksum.lower():
        raise ModelError(
            f"{url} was cut off or has changed: its SHA-256 is {found}, not {checksum}. {remedy}"
        )
    return target
