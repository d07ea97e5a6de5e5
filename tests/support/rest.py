# SPDX-License-Identifier: Apache-2.0
"""A JSON API on loopback with GitHub's manners: routes, a bearer token and linked pages."""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "fake-token-0123456789"


@dataclass
class Route:
    method: str
    #: As an API description writes it, with parameters in braces.
    path: str
    status: int = 200
    paged: bool = False
    #: Where a page is an object, the field that holds its items.
    key: str = ""

    def __call__(self, handler):
        handler.route = self
        return handler


@dataclass
class Exchange:
    method: str
    query: dict
    body: object
    #: None if no route matched.
    path: str = None
    status: int = 0
    reply: object = None


class Failure(Exception):
    def __init__(self, status, message, **headers):
        self.status, self.reply = status, {"message": message}
        self.headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}


class RestServer:
    """Serves the methods marked with `@Route(...)`. In them, a KeyError is a 404."""

    def __init__(self, prefix=""):
        self.prefix = prefix
        self.largest_page = 100
        self.exchanges = []
        #: Sees each exchange before it is served, and may raise a Failure.
        self.before = lambda exchange: None
        #: Gives what is sent for an exchange that has its reply.
        self.finish = lambda exchange: exchange.reply
        self._handlers = [each for each in vars(type(self)).values() if hasattr(each, "route")]

    def __enter__(self):
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.serve = self._serve
        self._origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self._origin + self.prefix
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    @property
    def routes(self):
        return {(each.route.method, each.route.path) for each in self._handlers}

    @property
    def writes(self):
        return [each for each in self.exchanges if each.method != "GET"]

    def _serve(self, method, target, authorization, body):
        url = urlsplit(target)
        exchange, headers = Exchange(method, dict(parse_qsl(url.query)), body), {}
        try:
            handler, parameters = self._match(method, url.path)
            exchange.path, exchange.status = handler.route.path, handler.route.status
            if authorization != f"Bearer {TOKEN}":
                raise Failure(401, "Bad credentials")
            self.before(exchange)
            reply = self._call(handler, exchange.query if body is None else body, parameters)
            if handler.route.paged:
                reply, headers = self._page(reply, handler.route.key, url.path, exchange.query)
        except Failure as failure:
            exchange.status, reply, headers = failure.status, failure.reply, failure.headers
        exchange.reply = json.loads(json.dumps(reply))
        self.exchanges.append(exchange)
        return exchange.status, headers, json.dumps(self.finish(exchange))

    def _match(self, method, path):
        for handler in self._handlers:
            pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", self.prefix + handler.route.path)
            if handler.route.method == method and (found := re.fullmatch(pattern, path)):
                return handler, {name: unquote(text) for name, text in found.groupdict().items()}
        raise Failure(404, "Not Found")

    def _call(self, handler, given, parameters):
        typed = {k: int(v) if k.endswith(("_number", "_id")) else v for k, v in parameters.items()}
        try:
            return handler(self, given, **typed)
        except KeyError:
            raise Failure(404, "Not Found") from None

    def _page(self, items, key, path, query):
        size = min(int(query.get("per_page", 30)), self.largest_page)
        page = int(query.get("page", 1))
        shown, headers = items[(page - 1) * size : page * size], {}
        if page * size < len(items):
            following = urlencode({**query, "page": page + 1})
            headers["Link"] = f'<{self._origin}{path}?{following}>; rel="next"'
        return ({"total_count": len(items), key: shown} if key else shown), headers


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(content) if content else None
        authorization = self.headers.get("Authorization")
        status, headers, text = self.server.serve(self.command, self.path, authorization, body)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *ignored):
        pass
