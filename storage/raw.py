"""Replies as they were received, compressed. `newsvane import` reads them, so a warehouse can be rebuilt from them."""

import gzip
import hashlib
from urllib.parse import quote

from storage.files import scratch_folder
from storage.home import Home


def keep_reply(home: Home, kind: str, symbol: str, body: bytes) -> str:
    """Stores a reply once, named by its content, and returns its path within the home."""
    name = f"{quote(symbol, safe='')}-{hashlib.sha256(body).hexdigest()[:16]}.json.gz"
    path = home.folder("raw") / kind / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with scratch_folder(home) as scratch:
            (scratch / name).write_bytes(gzip.compress(body, compresslevel=6))
            (scratch / name).replace(path)
    return str(path.relative_to(home.root))
