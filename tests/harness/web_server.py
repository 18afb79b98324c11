"""A web server on loopback, for feeds and webhooks to reach."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WebServer(ThreadingHTTPServer):
    """A page is (status, headers, body), or a function of the handler."""

    def __init__(self, address):
        super().__init__(address, Handler)
        self.pages, self.requests = {}, []

    def url(self, path="/feed", host="127.0.0.1"):
        return f"http://{host}:{self.server_port}{path}"

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        page = self.server.pages.get(self.path, (404, {}, b""))
        if reply := page(self) if callable(page) else page:
            status, headers, body = reply
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_HEAD = do_GET

    def log_message(self, *args):
        pass


@contextmanager
def web_server(host="127.0.0.1", port=0):
    with WebServer((host, port)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
