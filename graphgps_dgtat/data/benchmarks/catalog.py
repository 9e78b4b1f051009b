"""The table of public data sets, by ``dataset.format`` and ``dataset.name``."""

from graphgps_dgtat.data.benchmarks.airports import airports
from graphgps_dgtat.data.benchmarks.benchmark import Benchmark
from graphgps_dgtat.data.benchmarks.benchmarking_gnns import csl, presplit, zinc
from graphgps_dgtat.data.benchmarks.code2 import code2
from graphgps_dgtat.data.benchmarks.contact import pcqm_contact
from graphgps_dgtat.data.benchmarks.geom_gcn import actor, webkb, wikipedia
from graphgps_dgtat.data.benchmarks.grand_plus import amazon2m, aminer_cs
from graphgps_dgtat.data.benchmarks.heterophilous import heterophilous
from graphgps_dgtat.data.benchmarks.malnet import malnet_tiny
from graphgps_dgtat.data.benchmarks.open_graph import arxiv_structure, molecules, nodes, ppa
from graphgps_dgtat.data.benchmarks.pcqm import pcqm4mv2, pcqm4mv2_inference
from graphgps_dgtat.data.benchmarks.peptides import peptides_func, peptides_struct
from graphgps_dgtat.data.benchmarks.planetoid import planetoid
from graphgps_dgtat.data.benchmarks.superpixels import superpixels
from graphgps_dgtat.data.benchmarks.tu import tu


def _by_name(*benchmarks: Benchmark) -> dict[str, Benchmark]:
    return {benchmark.name: benchmark for benchmark in benchmarks}


_PLANETOID = _by_name(planetoid("Cora"), planetoid("CiteSeer"), planetoid("PubMed"))
_PICTURES = {"PyG-VOCSuperpixels": "VOC", "PyG-COCOSuperpixels": "COCO"}

CATALOG: dict[str, dict[str, Benchmark]] = {
    "PyG": _PLANETOID,
    "PyG-Planetoid": _PLANETOID,
    "PyG-WebKB": _by_name(webkb("Texas"), webkb("Cornell"), webkb("Wisconsin")),
    "PyG-Actor": {"none": actor()},
    "PyG-WikipediaNetwork": _by_name(wikipedia("Chameleon"), wikipedia("Squirrel")),
    "PyG-Airports": {region: airports(region) for region in ("USA", "Brazil", "Europe")},
    "Heterophilous": _by_name(
        heterophilous("Squirrel-filtered", features=2089, classes=5),
        heterophilous("Chameleon-filtered", features=2325, classes=5),
        heterophilous("Roman-empire", features=300, classes=18),
        heterophilous("Amazon-ratings", features=300, classes=5),
        heterophilous("Minesweeper", features=7, classes=2),
        heterophilous("Tolokers", features=10, classes=2),
        heterophilous("Questions", features=301, classes=2),
    ),
    "PyG-ZINC": {"subset": zinc(subset=True), "full": zinc(subset=False)},
    "PyG-GNNBenchmarkDataset": _by_name(
        csl(),
        presplit("MNIST", "graph"),
        presplit("CIFAR10", "graph"),
        presplit("PATTERN", "node", "binary"),
        presplit("CLUSTER", "node"),
    ),
    "PyG-TUDataset": _by_name(
        tu("COLLAB", classes=3),
        tu("DD", classes=2, node_labels=89),
        tu("ENZYMES", classes=6, node_labels=3),
        tu("IMDB-BINARY", classes=2),
        tu("IMDB-MULTI", classes=3),
        tu("MUTAG", classes=2, node_labels=7, edge_labels=4),
        tu("NCI1", classes=2, node_labels=37),
        tu("PROTEINS", classes=2, node_labels=3),
    ),
    "PyG-MalNetTiny": {
        "LocalDegreeProfile": malnet_tiny("LocalDegreeProfile"),
        **dict.fromkeys(("Constant", "none"), malnet_tiny("Constant")),
    },
    **{format: superpixels(source, 30) for format, source in _PICTURES.items()},
    "OGB": {
        "PCQM4Mv2Contact-shuffle": pcqm_contact(),
        "peptides-functional": peptides_func(),
        "peptides-structural": peptides_struct(),
        **_by_name(
            molecules("bace", "binary", "auc"),
            molecules("bbbp", "binary", "auc"),
            molecules("hiv", "binary", "auc"),
            molecules("chembl", "multilabel", "auc"),
            molecules("clintox", "multilabel", "auc"),
            molecules("sider", "multilabel", "auc"),
            molecules("tox21", "multilabel", "auc"),
            molecules("toxcast", "multilabel", "auc"),
            molecules("muv", "multilabel", "ap"),
            molecules("pcba", "multilabel", "ap"),
            molecules("esol", "regression", "rmse"),
            molecules("freesolv", "regression", "rmse"),
            molecules("lipo", "regression", "rmse", archive="lipophilicity"),
            ppa(),
            code2(),
            nodes("arxiv", "multiclass", "time", "node-feat", one_way=False),
            nodes("products", "multiclass", "sales_ranking", "node-feat", one_way=True),
            nodes("proteins", "multilabel", "species", "edge-feat", one_way=True),
            arxiv_structure(),
            pcqm4mv2(subset=False),
            pcqm4mv2(subset=True),
            pcqm4mv2_inference(),
        ),
    },
    "GRAND-plus": _by_name(aminer_cs(), amazon2m()),
}


def find(format: str, name: str, slic_compactness: int = 30) -> Benchmark | None:
    """Look a data set up. In its name, letter case and ``_`` for ``-`` make no difference."""
    rows = CATALOG.get(format, {})
    if format in _PICTURES:
        rows = superpixels(_PICTURES[format], slic_compactness)
    return {_plain(key): row for key, row in rows.items()}.get(_plain(name))


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")
