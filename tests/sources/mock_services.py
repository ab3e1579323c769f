"""The hub, the portals and Geofabrik on one loopback server. OBSR_MIRROR sends https://host/path to /host/path."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

import shapely

COMMIT = "c0ffee" + "0" * 34


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    # "stall" and "break" end after half the body; "silence" and "hang up" send nothing at all.
    fault: str | None = None


class Services:
    def __init__(self):
        self.routes, self.faults, self.requests, self.closing = {}, {}, [], threading.Event()

    def serve(self, url, answer):
        """`answer` is a body, a Reply, or a function from the query to either."""
        self.routes[url.removeprefix("https:/")] = answer

    def fail(self, part, *replies):
        """The next GET requests whose path holds `part` get these replies."""
        self.faults[part] = list(replies)

    def asked(self, part):
        return [query for path, query in self.requests if part in path]

    def answer(self, method, path, query):
        if method == "GET":
            self.requests.append((path, query))
            for part, replies in self.faults.items():
                if part in path and replies:
                    return replies.pop(0)
        answer = self.routes.get(path, Reply(status=404))
        answer = answer(query) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(answer)

    def repository(self, name, frames, revision="main"):
        files = {path: frame.to_parquet(index=False) for path, frame in frames.items()}
        siblings = [{"rfilename": f"{name}.py", "size": 10}]
        for path, body in files.items():
            siblings.append({"rfilename": path, "size": len(body), "lfs": {"sha256": hashlib.sha256(body).hexdigest()}})
            # The hub hands large files over to another host.
            moved = Reply(status=302, headers={"Location": f"/cdn.example/{name}/{path}"})
            self.serve(f"https://huggingface.co/datasets/kraina/{name}/resolve/{COMMIT}/{path}", moved)
            self.serve(f"https://cdn.example/{name}/{path}", body)
        listing = json.dumps({"sha": COMMIT, "siblings": siblings})
        self.serve(f"https://huggingface.co/api/datasets/kraina/{name}/revision/{quote(revision, safe='')}", listing)

    def socrata(self, resource, rows, time_column):
        def chosen(query):
            start, stop = re.findall("'(.*?)'", query["$where"])
            return rows[(rows[time_column] >= start) & (rows[time_column] < stop)]

        def page(query):
            offset = int(query["$offset"])
            ordered = chosen(query) if "$order" in query else chosen(query).sample(frac=1, random_state=offset)
            return ordered[offset : offset + int(query["$limit"])].to_csv(index=False)

        self.serve(f"{resource}.json", lambda query: json.dumps([{"n": str(len(chosen(query)))}]))
        self.serve(f"{resource}.csv", page)

    def carto(self, rows, most_rows=1000):
        def answer(query):
            start, stop = re.findall("'(.*?)'", query["q"])
            chosen = rows[(rows.dispatch_date_time >= start) & (rows.dispatch_date_time < stop)]
            if "count(*)" in query["q"]:
                return json.dumps({"rows": [{"n": len(chosen)}]})
            return chosen.to_csv(index=False) if len(chosen) <= most_rows else Reply(status=429)

        self.serve("https://phl.carto.com/api/v2/sql", answer)

    def geofabrik(self, extracts):
        """Each extract is its id, its parent's id, its outline and its file."""
        features = []
        for name, parent, outline, body in extracts:
            url = f"https://download.geofabrik.de/{name}-latest.osm.pbf"
            about = {"id": name, "parent": parent, "urls": {"pbf": url}}
            features.append({"properties": about, "geometry": json.loads(shapely.to_geojson(outline))})
            self.serve(url, Reply(body, headers={"Last-Modified": "Wed, 01 May 2024 10:00:00 GMT"}))
            self.serve(f"{url}.md5", f"{hashlib.md5(body).hexdigest()}  {name}-latest.osm.pbf\n")
        self.serve("https://download.geofabrik.de/index-v1.json", json.dumps({"features": features}))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        services, url = self.server.services, urlsplit(self.path)
        reply = services.answer(self.command, url.path, dict(parse_qsl(url.query)))
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        if reply.fault not in ("silence", "hang up"):
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in ({"Content-Length": len(body)} | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body[: len(body) // 2] if reply.fault else body)
        if reply.fault in ("stall", "silence"):
            services.closing.wait()

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def running():
    """Yields the services and their address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.services = Services()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.services, f"http://127.0.0.1:{server.server_port}"
        finally:
            server.services.closing.set()
            server.shutdown()
