"""Stands in for a chat-completions API. It judges by a list of words, and turns each first try away."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GOOD = ("great", "love", "good")
seen: set[str] = set()


class Api(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
        if self.headers["authorization"] != "Bearer example-key":
            self.reply(401, {"error": "wrong key"})
        elif review not in seen:
            seen.add(review)
            self.reply(429, {"error": "slow down"})
        else:
            verdict = "positive" if any(word in review.lower() for word in GOOD) else "negative"
            self.reply(200, {"choices": [{"message": {"role": "assistant", "content": verdict}}]})

    def reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8765), Api)
print(server.server_port, flush=True)
server.serve_forever()
