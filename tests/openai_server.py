"""OpenAI's wire format, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.doubles import ToyEmbeddings

KEY = "sk-loopback-0123456789"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {KEY}":
            message = f"Incorrect API key provided: {self.headers['Authorization']}"
            return self.send(401, json.dumps({"error": {"message": message}}))
        if self.path.endswith("/embeddings"):
            vectors = ToyEmbeddings().embed_documents(request["input"])
            rows = [{"index": i, "embedding": vector} for i, vector in enumerate(vectors)]
            return self.send(200, json.dumps({"data": rows}))
        self.server.chats.append(request["messages"])
        if not request.get("stream"):
            choice = {"index": 0, "message": {"role": "assistant", "content": "Call us."}}
            return self.send(200, json.dumps({"id": "1", "choices": [choice]}))
        deltas = [{"role": "assistant", "content": piece} for piece in ("Call ", "us.")]
        events = [json.dumps({"id": "1", "choices": [{"index": 0, "delta": d}]}) for d in deltas]
        return self.send(
            200, "".join(f"data: {e}\n\n" for e in [*events, "[DONE]"]), "text/event-stream"
        )

    def send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@contextmanager
def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.chats, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
