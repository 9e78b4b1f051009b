from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
import requests


class Handler(BaseHTTPRequestHandler):
    """Answers from the server's ``files``, by the last part of the URL."""

    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path.split("?")[0].rsplit("/", 1)[1])
        if body is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(body) + self.server.lost_bytes)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(scope="session")
def local_server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def server(local_server, monkeypatch):
    """Every request goes to this server, whichever host it names."""
    local_server.files, local_server.asked, local_server.lost_bytes = {}, [], 0
    address, get = f"http://127.0.0.1:{local_server.server_port}", requests.get
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(requests, "get", lambda url, **kw: get(f"{address}/{url}", **kw))
    return local_server


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """An empty cache; gives the folder of parsed data sets in it."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("DGTAT_CACHE", str(folder))
    return folder / "datasets"


@pytest.fixture
def write_webkb():
    """Writes a path graph in Geom-GCN's format, with integer masks, and returns its folder."""

    def write(root, name="texas", labels=(0, 1, 1, 0, 2, 2)):
        raw = root / "WebKB" / name / "raw"
        raw.mkdir(parents=True, exist_ok=True)
        nodes = np.arange(len(labels))
        rows = "".join(f"{i}\t{i},1\t{label}\n" for i, label in enumerate(labels))
        (raw / "out1_node_feature_label.txt").write_text(f"node_id\tfeature\tlabel\n{rows}")
        edges = "".join(f"{i}\t{i + 1}\n" for i in nodes[:-1])
        (raw / "out1_graph_edges.txt").write_text(f"node_id\tnode_id\n{edges}")
        for index in range(10):
            masks = {
                f"{part}_mask": ((nodes + index) % 3 == at).astype(np.uint8)
                for at, part in enumerate(("train", "val", "test"))
            }
            np.savez(raw / f"{name}_split_0.6_0.2_{index}.npz", **masks)
        return raw

    return write
