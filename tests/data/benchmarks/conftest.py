import io
from urllib.error import URLError

import numpy as np
import pytest

from graphgps_dgtat.data.benchmarks import download


class Reply(io.BytesIO):
    def __init__(self, body, announced):
        super().__init__(body)
        self.headers = {"Content-Length": str(announced)}


class Server:
    """Stands in for the network: answers from ``files``, by the last part of the URL."""

    def __init__(self):
        self.files, self.asked, self.lost_bytes = {}, [], 0

    def __call__(self, url, timeout):
        self.asked.append(url)
        body = self.files.get(url.split("?")[0].rsplit("/", 1)[1])
        if body is None:
            raise URLError("no route")
        return Reply(body, len(body) + self.lost_bytes)


@pytest.fixture(autouse=True)
def server(monkeypatch):
    monkeypatch.setattr(download, "urlopen", fake := Server())
    return fake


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
