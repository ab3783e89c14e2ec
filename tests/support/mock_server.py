"""A scriptable HTTP server on loopback that logs what it is asked."""
import collections
import contextlib
import hashlib
import http.server
import json
import threading

Request = collections.namedtuple("Request", "method path headers body")


def reply(body=b"", status=200, headers=None):
    """A route's answer. A body that is not bytes goes as JSON; a header of None is left out."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = {"Content-Type": "application/json", "Content-Length": len(data), "Connection": "close",
              **(headers or {})}

    def send(handler):
        handler.send_response(status)
        for name, value in fields.items():
            if value is not None:
                handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)
    return send


def hang(handler):
    """Says nothing until the server is closed."""
    handler.server.closing.wait()


def hang_up(handler):
    """Closes the connection with no reply."""
    handler.close_connection = True


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.command, self.path, self.headers, self.body))
        route = self.server.routes.get(self.path, self.server.fallback)
        with contextlib.suppress(ConnectionError):
            (route if callable(route) else reply(route))(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *arguments):
        pass


class MockServer(http.server.ThreadingHTTPServer):
    """A context manager. `routes` maps a path to a body, or to a function such as reply(...) or hang.

    With `tls`, an ssl.SSLContext, it serves HTTPS. If not `listening`, it refuses connections until listen().
    """

    def __init__(self, routes=None, tls=None, listening=True):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self._listening = listening
        self.url = f"http://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        self.routes, self.fallback = dict(routes or {}), reply(status=404)
        self.requests, self.closing = [], threading.Event()

    def listen(self):
        self._listening = True
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        if self._listening:
            self.listen()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        if self._listening:
            self.shutdown()
        self.server_close()

    def answer_all(self, route):
        self.routes, self.fallback = {}, route

    def count(self, path):
        return sum(request.path == path for request in self.requests)


def ollama_model(name="tiny:latest", size=4000000000, **fields):
    """An entry of Ollama's /api/ps, by default wholly on the GPU."""
    return {"name": name, "model": name, "size": size, "digest": hashlib.sha256(name.encode()).hexdigest(),
            "details": {"format": "gguf", "family": "llama", "parameter_size": "8B",
                        "quantization_level": "Q4_K_M"},
            "expires_at": "2030-01-02T03:04:05.123456789Z", "size_vram": size, "context_length": 8192,
            **fields}


def ollama_blob(name):
    """The file that ollama_routes gives as a model's weights."""
    return "sha256-" + hashlib.sha256(f"weights of {name}".encode()).hexdigest()


def ollama_show(name):
    return {"modelfile": f"# FROM {name}\n\nFROM /var/lib/ollama/blobs/{ollama_blob(name)}\nTEMPLATE x\n"}


def ollama_routes(*models):
    return {"/api/ps": {"models": list(models)}, "/api/version": {"version": "0.24.0"},
            "/api/show": lambda handler: reply(ollama_show(json.loads(handler.body)["model"]))(handler)}
