"""A stand-in for OpenAI and the services that share its wire format, on loopback.

A chat gets the next of `server.replies`, each a text or `(tool, arguments)`, and then "Call us."
A reply ends with `server.finish_reason`. `server.requests` has each path, headers and body.
It refuses what the providers document that they refuse: see `broken_rule`.
"""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.toy import ToyEmbeddings

KEY = "sk-loopback-0123456789"


def broken_rule(path, request):
    model, messages = request.get("model", ""), request.get("messages", [])
    # A token is at least one byte, so this is the strictest reading of the limit.
    if "/embeddings" in path and len("".join(request["input"]).encode()) > 300_000:
        return "max 300000 tokens per request"
    effort = request.get("reasoning_effort") or request.get("reasoning", {}).get("effort")
    if model.startswith("gpt-6") and effort != "none":
        if request.get("tools") and "/responses" not in path:
            return "function tools with reasoning need /v1/responses"
        if "temperature" in request:
            return "temperature is not supported with reasoning"
    if model.startswith("kimi-"):
        if "/responses" in path:
            return "there is no such endpoint"
        if any(one.get("tool_calls") and not one.get("reasoning_content") for one in messages):
            return "thinking is enabled but reasoning_content is missing"
    return None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, request))
        if self.headers["Authorization"] != f"Bearer {KEY}" and self.headers["api-key"] != KEY:
            message = f"Incorrect API key provided: {self.headers['Authorization']}"
            return self.send(401, json.dumps({"error": {"message": message}}))
        if message := broken_rule(self.path, request):
            return self.send(400, json.dumps({"error": {"message": message}}))
        if "/embeddings" in self.path:
            vectors = ToyEmbeddings().embed_documents(request["input"])
            rows = [{"index": i, "embedding": vector} for i, vector in enumerate(vectors)]
            return self.send(200, json.dumps({"data": rows}))
        self.server.chats.append(request.get("messages") or request["input"])
        id, reply = uuid.uuid4().hex, (self.server.replies or ["Call us."]).pop(0)
        if "/responses" in self.path:
            return self.respond(id, reply, request)
        return self.complete(id, reply, request)

    def complete(self, id, reply, request):
        if isinstance(reply, str):
            whole = {"role": "assistant", "content": reply}
            deltas = [whole | {"content": piece} for piece in re.findall(r"\S+\s*", reply)]
        else:
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {"index": 0, "id": f"call-{id}", "type": "function", "function": function}
            whole = {"role": "assistant", "content": None, "tool_calls": [call]}
            deltas = [whole]
        if request.get("model", "").startswith("kimi-"):
            thought = {"role": "assistant", "reasoning_content": "Let me see."}
            whole, deltas = whole | thought, [thought, *deltas]
        ending = {"index": 0, "finish_reason": self.server.finish_reason}
        if not request.get("stream"):
            return self.send(200, json.dumps({"id": id, "choices": [ending | {"message": whole}]}))
        choices = [*({"index": 0, "delta": delta} for delta in deltas), ending | {"delta": {}}]
        return self.stream([{"id": id, "choices": [choice]} for choice in choices])

    def respond(self, id, reply, request):
        """The Responses API."""
        place = {"output_index": 0, "content_index": 0, "item_id": f"item-{id}"}
        if isinstance(reply, str):
            text = {"type": "output_text", "text": reply, "annotations": []}
            item = {"type": "message", "role": "assistant", "content": [text]}
            events = [
                place | {"type": "response.output_text.delta", "delta": piece}
                for piece in re.findall(r"\S+\s*", reply)
            ]
        else:
            call = {"call_id": f"call-{id}", "name": reply[0], "arguments": json.dumps(reply[1])}
            item = {"type": "function_call", "id": f"item-{id}", **call}
            events = [place | {"type": "response.output_item.added", "item": item}]
        status = "completed" if self.server.finish_reason == "stop" else "incomplete"
        response = {"id": f"resp_{id}", "model": request["model"], "status": status}
        response["output"] = [item | {"id": f"item-{id}"}]
        if not request.get("stream"):
            return self.send(200, json.dumps(response))
        return self.stream([*events, {"type": f"response.{status}", "response": response}])

    def stream(self, events):
        lines = [*map(json.dumps, events), "[DONE]"]
        self.send(200, "".join(f"data: {line}\n\n" for line in lines), "text/event-stream")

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
        server.chats, server.replies, server.requests = [], [], []
        server.finish_reason = "stop"
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
