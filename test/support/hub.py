"""A machine that cannot reach the model hub."""

import os
import subprocess
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler


class _Empty(SimpleHTTPRequestHandler):
    def send_head(self):
        self.send_error(404)


def load_without_hub(cache, **settings):
    """Starts a pipeline in a process whose hub has no files, and whose cache is empty."""
    texts = {name: str(value) for name, value in settings.items()}
    code = f"from mirror_perception.pipeline import *; Pipeline(Settings(**{texts!r}))"
    with HTTPServer(("127.0.0.1", 0), _Empty) as server:
        threading.Thread(target=server.serve_forever).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(cache)}
        try:
            command = [sys.executable, "-c", code]
            return subprocess.run(command, env=os.environ | hub, capture_output=True, text=True)
        finally:
            server.shutdown()
