"""A model hub on loopback, which has no files, or serves the wrong one."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from mirror_perception.inference.models.backbone import DINOV2_BASE


@contextmanager
def hub(cache, content=None, promised=None):
    """Yields the environment of a process whose hub gives `content` for every file, or else has
    none. With `promised`, it announces that many bytes and hangs up early."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if content is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("ETag", '"0123"')
            self.send_header("X-Repo-Commit", DINOV2_BASE.revision)
            self.send_header("Content-Length", str(promised or len(content)))
            self.end_headers()

        def do_GET(self):
            if "Range" in self.headers:
                self.send_error(404)
                return
            self.do_HEAD()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            yield os.environ | {"HF_ENDPOINT": address, "HF_HOME": str(cache)}
        finally:
            server.shutdown()


def load_without_hub(cache, **settings):
    """Starts a pipeline in a process whose hub has no files, and whose cache is empty."""
    texts = {name: str(value) for name, value in settings.items()}
    code = f"from mirror_perception.pipeline import *; Pipeline(Settings(**{texts!r}))"
    with hub(cache) as environment:
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=environment, capture_output=True, text=True)
