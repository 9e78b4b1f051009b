"""The table of public data sets, by ``dataset.format`` and ``dataset.name``."""

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Form
from graphgps_dgtat.data.benchmarks.benchmarking_gnns import csl, presplit, zinc
from graphgps_dgtat.data.benchmarks.lrgb import (
    pcqm_contact,
    peptides_func,
    peptides_struct,
    superpixels,
)
from graphgps_dgtat.data.benchmarks.malnet import malnet_tiny
from graphgps_dgtat.data.benchmarks.open_graph import (
    arxiv_structure,
    code2,
    links,
    molecules,
    nodes,
    pcqm4mv2,
    ppa,
)
from graphgps_dgtat.data.benchmarks.single_graphs import (
    airports,
    amazon2m,
    aminer_cs,
    geom_gcn,
    heterophilous,
    planetoid,
)
from graphgps_dgtat.data.benchmarks.tu import tu


def _by_name(*benchmarks: Benchmark) -> dict[str, Benchmark]:
    return {benchmark.name: benchmark for benchmark in benchmarks}


_PLANETOID = _by_name(
    planetoid("Cora", Form(1433, 7)),
    planetoid("CiteSeer", Form(3703, 6)),
    planetoid("PubMed", Form(500, 3)),
)
_TU = _by_name(
    tu("BZR", classes=2, node_labels=53),
    tu("COLLAB", classes=3),
    tu("COX2", classes=2, node_labels=35),
    tu("DD", classes=2, node_labels=89),
    tu("ENZYMES", classes=6, node_labels=3),
    tu("IMDB-BINARY", classes=2),
    tu("IMDB-MULTI", classes=3),
    tu("MUTAG", classes=2, node_labels=7, edge_labels=4),
    tu("NCI1", classes=2, node_labels=37),
    tu("PROTEINS", classes=2, node_labels=3),
)
_WEBKB, _WIKI = "WebKB/{}/raw", "WikipediaNetwork/{}/geom_gcn/raw"
_ASSAYS = ("chembl", "clintox", "sider", "tox21", "toxcast")
_PICTURES = {"PyG-VOCSuperpixels": "VOC", "PyG-COCOSuperpixels": "COCO"}

CATALOG: dict[str, dict[str, Benchmark]] = {
    # GraphGym's names, in which TU_IMDB is IMDB-MULTI.
    "PyG": _PLANETOID
    | {f"TU_{name}": row for name, row in (_TU | {"IMDB": _TU["IMDB-MULTI"]}).items()},
    "PyG-Planetoid": _PLANETOID,
    "PyG-WebKB": {name: geom_gcn(name, _WEBKB) for name in ("Texas", "Cornell", "Wisconsin")},
    "PyG-Actor": {"none": geom_gcn("Actor", "Actor/raw")},
    "PyG-WikipediaNetwork": {name: geom_gcn(name, _WIKI) for name in ("Chameleon", "Squirrel")},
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
        presplit("MNIST", "graph", Form(3, 10, 1)),
        presplit("CIFAR10", "graph", Form(5, 10, 1)),
        presplit("PATTERN", "node", Form(3), "binary"),
        presplit("CLUSTER", "node", Form(7, 6)),
    ),
    "PyG-TUDataset": _TU,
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
            *(molecules(stem, "binary", "auc") for stem in ("bace", "bbbp", "hiv")),
            *(molecules(stem, "multilabel", "auc") for stem in _ASSAYS),
            *(molecules(stem, "multilabel", "ap") for stem in ("muv", "pcba")),
            *(molecules(stem, "regression", "rmse") for stem in ("esol", "freesolv")),
            molecules("lipo", "regression", "rmse", archive="lipophilicity"),
            ppa(),
            code2(),
            nodes("arxiv", "multiclass", "time", "node-feat", one_way=False),
            nodes("products", "multiclass", "sales_ranking", "node-feat", one_way=True),
            nodes("proteins", "multilabel", "species", "edge-feat", one_way=True),
            arxiv_structure(),
            links("collab", "collab", "time", "hits@50", features=128),
            links("ddi", "ddi", "target", "hits@20", features=0),
            links("ppa", "ppassoc", "throughput", "hits@100", features=58),
            *map(pcqm4mv2, ("full", "subset", "inference")),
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
