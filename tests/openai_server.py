"""OpenAI's wire format, on loopback.

A chat gets the next of `server.replies`, each a text or `(tool, arguments)`, and then "Call us."
"""

import json
import re
import threading
import uuid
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
        id, reply = uuid.uuid4().hex, (self.server.replies or ["Call us."]).pop(0)
        if isinstance(reply, str):
            whole = {"role": "assistant", "content": reply}
            deltas = [whole | {"content": piece} for piece in re.findall(r"\S+\s*", reply)]
        else:
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {"index": 0, "id": f"call-{id}", "type": "function", "function": function}
            whole = {"role": "assistant", "content": None, "tool_calls": [call]}
            deltas = [whole]
        if not request.get("stream"):
            choice = {"index": 0, "message": whole}
            return self.send(200, json.dumps({"id": id, "choices": [choice]}))
        events = [json.dumps({"id": id, "choices": [{"index": 0, "delta": d}]}) for d in deltas]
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
        server.chats, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
