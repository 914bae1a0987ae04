"""A Hub on the loopback interface, speaking the protocol that the client's source defines.

It listens on two ports, since the Hub redirects large files to another origin. The second port
also serves `web`, as an ordinary web server would. Take the `hub` fixture from this module;
a subprocess started by the test inherits its environment.
"""

import base64
import json
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest

from corpus_assets_tests.hub.repositories import Repository, blob_id, is_lfs, sha256

TOKEN = "hf_StandInSecretToken"
STRANGER = "hf_TokenOfSomeoneElse"
PAGE = 7


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def token(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")


@dataclass
class Reply(Exception):
    status: int = 200
    body: bytes | dict | list = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None


def refusal(status, code):
    return Reply(status, {"error": code}, {"X-Error-Code": code})


def timestamp(date):
    return date if "T" in date else f"{date}T00:00:00.000Z"


class Hub:
    def __init__(self):
        self.repositories = {}
        self.web = {}
        self.objects = {}
        self.requests = []
        self.web_validators = self.web_ranges = True
        self._faults = []
        self._lock = threading.RLock()
        self._servers = [_serve(self._answer), _serve(self._answer)]
        self.url, self.web_url = (f"http://127.0.0.1:{s.server_port}" for s in self._servers)

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def add(self, name, files=None, *, commit=None, **settings):
        """A repository, named as in addresses: `datasets/owner/name`, or `owner/name`."""
        repository = Repository(name.removeprefix("datasets/"), **settings)
        first = {".gitattributes": b"*.parquet filter=lfs\n", **(files or {})}
        repository.commit(first, date=repository.created, title="initial commit", id=commit)
        self.repositories[name] = repository
        return repository

    def fault(self, pattern, action, *, times=1, after=0):
        """Answer requests like "GET /path" with a Reply, or with a function of the true one."""
        self._faults.append((pattern, [None] * after + [action] * times))

    def clear_faults(self):
        self._faults.clear()

    def asked(self, pattern):
        return [r for r in self.requests if re.search(pattern, f"{r.method} {r.path}")]

    def _answer(self, request):
        line = f"{request.method} {request.path}"
        with self._lock:
            self.requests.append(request)
            due = (
                todo.pop(0) for pattern, todo in self._faults if todo and re.search(pattern, line)
            )
            action = next(due, None)
            if isinstance(action, Reply):
                return action
            try:
                reply = self._route(request, line)
            except Reply as refused:
                reply = refused
            return (action and action(reply)) or reply

    def _route(self, request, line):
        api = r"/api/(?:models/)?((?:datasets/)?[^/]+/[^/]+)"
        routes = {
            r"GET /api/datasets": self._list_datasets,
            r"POST /api/repos/create": self._create,
            r"POST /api/validate-yaml": lambda request: Reply(),
            rf"GET {api}(?:/revision/(.+))?": self._info,
            rf"GET {api}/tree/([^/]+)(?:/(.+))?": self._tree,
            rf"GET {api}/commits/(.+)": self._commits,
            rf"POST {api}/preupload/main": self._preupload,
            rf"POST {api}/commit/main": self._commit,
            r"POST /(.+)\.git/info/lfs/objects/batch": self._batch,
            r"PUT /objects/(\w+)": self._put_object,
            r"GET /objects/(\w+)": lambda request, oid: _ranged(request, self.objects[oid]),
            r"GET /web/(.+)": self._web,
            r"(?:GET|HEAD) /(.+?)/resolve/([^/]+)/(.+)": self._resolve,
        }
        for pattern, answer in routes.items():
            if found := re.fullmatch(pattern, line):
                return answer(request, *(part and unquote(part) for part in found.groups()))
        return Reply(404)

    def _open(self, request, name, revision="main", *, content=False, write=False):
        repository = self.repositories.get(name)
        allowed = request.token == TOKEN
        if repository is None or (repository.private and not allowed):
            raise refusal(404, "RepoNotFound") if request.token else Reply(401)
        if content and repository.gated and not allowed:
            raise refusal(403 if request.token else 401, "GatedRepo")
        if write and not allowed:
            raise Reply(403, {"error": "You may not write here"})
        if (commit := repository.at(revision or "main")) is None:
            raise refusal(404, "RevisionNotFound")
        return repository, commit

    def _page(self, request, items):
        start = int(request.query.get("cursor", 0))
        following = urlencode(request.query | {"cursor": start + PAGE})
        link = {"Link": f'<{self.url}{request.path}?{following}>; rel="next"'}
        return Reply(200, items[start : start + PAGE], link if items[start + PAGE :] else {})

    def _list_datasets(self, request):
        prefix = f"datasets/{request.query['author']}/"
        visible = [
            _description(repository, repository.commits[-1])
            for name, repository in self.repositories.items()
            if name.startswith(prefix) and (not repository.private or request.token == TOKEN)
        ]
        return self._page(request, visible)

    def _info(self, request, name, revision):
        return Reply(200, _description(*self._open(request, name, revision)))

    def _tree(self, request, name, revision, folder):
        repository, commit = self._open(request, name, revision)
        prefix = f"{folder}/" if folder else ""
        paths = sorted(path for path in commit.files if path.startswith(prefix))
        if not paths:
            raise refusal(404, "EntryNotFound")
        folders = sorted({path.rpartition("/")[0] for path in paths} - {folder or ""})
        entries = [{"type": "directory", "path": path, "oid": "0" * 40} for path in folders]
        masked = repository.gated and request.token != TOKEN
        for path in paths:
            content = commit.files[path]
            entry = {"type": "file", "path": path, "size": len(content)}
            if is_lfs(path):
                oid = "*" * 64 if masked else sha256(content)
                entry["lfs"] = {"oid": oid, "size": len(content), "pointerSize": 130}
            entries.append(entry | {"oid": blob_id(path, content)})
        return self._page(request, entries)

    def _commits(self, request, name, revision):
        repository, last = self._open(request, name, revision, content=True)
        history = repository.commits[: repository.commits.index(last) + 1]
        listed = [
            {"id": c.id, "date": timestamp(c.date), "title": c.title, "message": "", "authors": []}
            for c in reversed(history)
        ]
        return self._page(request, listed)

    def _resolve(self, request, name, revision, path):
        _, commit = self._open(request, name, revision, content=True)
        if (content := commit.files.get(path)) is None:
            raise refusal(404, "EntryNotFound")
        headers = {"X-Repo-Commit": commit.id}
        if not is_lfs(path):
            return _ranged(request, content, headers | {"ETag": f'"{blob_id(path, content)}"'})
        self.objects[oid := sha256(content)] = content
        headers |= {"X-Linked-Etag": f'"{oid}"', "X-Linked-Size": len(content)}
        return Reply(302, b"", headers | {"Location": f"{self.web_url}/objects/{oid}?signed=yes"})

    def _web(self, request, path):
        if (content := self.web.get(path)) is None:
            return Reply(404)
        headers = {"ETag": f'"{sha256(content)[:16]}"'} if self.web_validators else {}
        if not self.web_ranges:
            return Reply(200, content, headers)
        return _ranged(request, content, headers)

    def _create(self, request):
        if request.token != TOKEN:
            return Reply(403 if request.token else 401, {"error": "You may not create this"})
        asked = json.loads(request.body)
        name = f"{asked['type']}s/{asked['organization']}/{asked['name']}"
        if name in self.repositories:
            return Reply(409, {"url": f"{self.url}/{name}", "error": "It exists"})
        self.add(name, private=asked.get("visibility") == "private")
        return Reply(200, {"url": f"{self.url}/{name}"})

    def _preupload(self, request, name):
        self._open(request, name, write=True)
        paths = [file["path"] for file in json.loads(request.body)["files"]]
        modes = [
            {
                "path": path,
                "uploadMode": "lfs" if is_lfs(path) else "regular",
                "shouldIgnore": False,
            }
            for path in paths
        ]
        return Reply(200, {"files": modes})

    def _batch(self, request, name):
        self._open(request, name, write=True)
        objects = json.loads(request.body)["objects"]
        for item in objects:
            if item["oid"] not in self.objects:
                address = f"{self.web_url}/objects/{item['oid']}?signed=yes"
                item["actions"] = {"upload": {"href": address}}
        return Reply(200, {"transfer": "basic", "objects": objects})

    def _put_object(self, request, oid):
        if sha256(request.body) != oid:
            return Reply(400)
        self.objects[oid] = request.body
        return Reply()

    def _commit(self, request, name):
        repository, _ = self._open(request, name, write=True)
        header, *operations = map(json.loads, request.body.splitlines())
        changes = {}
        for kind, value in ((line["key"], line["value"]) for line in operations):
            if kind == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile" and value["oid"] in self.objects:
                changes[value["path"]] = self.objects[value["oid"]]
            elif kind == "deletedFile" and value["path"] in repository.files:
                changes[value["path"]] = None
            else:
                raise refusal(404, "EntryNotFound")
        commit = repository.commit(changes, title=header["value"]["summary"])
        return Reply(200, {"commitOid": commit, "commitUrl": f"{self.url}/{name}/commit/{commit}"})


def _description(repository, commit):
    return {
        "id": repository.id,
        "sha": commit.id,
        "private": repository.private,
        "gated": repository.gated and "auto",
        "createdAt": timestamp(repository.created),
        "lastModified": timestamp(commit.date),
    }


def _ranged(request, content, headers=None):
    headers = headers or {}
    asked = re.fullmatch(r"bytes=(\d+)-", request.headers.get("range", ""))
    if not asked or request.headers.get("if-range") not in (None, headers.get("ETag")):
        return Reply(200, content, headers)
    if (start := int(asked[1])) >= len(content):
        return Reply(416)
    span = f"bytes {start}-{len(content) - 1}/{len(content)}"
    return Reply(206, content[start:], headers | {"Content-Range": span})


def cut_after(size):
    """A fault that drops the connection after so many bytes of the body."""
    return lambda reply: Reply(reply.status, reply.body, reply.headers, size)


def _serve(answer):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            address = urlsplit(self.path)
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            query = dict(parse_qsl(address.query))
            reply = answer(Request(self.command, address.path, query, headers, body))
            is_bytes = isinstance(reply.body, bytes)
            content = reply.body if is_bytes else json.dumps(reply.body).encode()
            kind = "application/octet-stream" if is_bytes else "application/json"
            self.send_response(reply.status)
            usual = {"Content-Length": len(content), "Content-Type": kind}
            for name, value in (usual | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content[: reply.cut_after])
            self.close_connection = reply.cut_after is not None

        do_GET = do_HEAD = do_POST = do_PUT = respond

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, request, address):
            """Clients hang up on bodies that they don't need."""
            if not isinstance(sys.exception(), ConnectionError):
                super().handle_error(request, address)

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    return server


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """A fresh stand-in, with the client pointed at it and logged in as TOKEN's owner."""
    from huggingface_hub import constants

    from corpus_assets.inputs import network

    server, home = Hub(), tmp_path_factory.mktemp("hf-home")
    environment = {
        "HF_ENDPOINT": server.url,
        "HF_HOME": home,
        "HF_TOKEN": TOKEN,
        "HF_HUB_OFFLINE": 0,
        "HF_HUB_DISABLE_XET": 1,
        "HF_HUB_DISABLE_TELEMETRY": 1,
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    # The client reads its environment once, on import.
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(network, "FIRST_WAIT_SECONDS", 0.001)
    yield server
    server.close()
