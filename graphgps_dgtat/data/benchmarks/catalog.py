"""The table of public data sets, by ``dataset.format`` and ``dataset.name``."""

from graphgps_dgtat.data.benchmarks.airports import airports
from graphgps_dgtat.data.benchmarks.benchmark import Benchmark
from graphgps_dgtat.data.benchmarks.benchmarking_gnns import csl, presplit, zinc
from graphgps_dgtat.data.benchmarks.geom_gcn import actor, webkb, wikipedia
from graphgps_dgtat.data.benchmarks.grand_plus import amazon2m, aminer_cs
from graphgps_dgtat.data.benchmarks.heterophilous import heterophilous
from graphgps_dgtat.data.benchmarks.open_graph import arxiv_structure, molecules, nodes
from graphgps_dgtat.data.benchmarks.pcqm import pcqm4mv2
from graphgps_dgtat.data.benchmarks.peptides import peptides_func, peptides_struct
from graphgps_dgtat.data.benchmarks.planetoid import planetoid


def _by_name(*benchmarks: Benchmark) -> dict[str, Benchmark]:
    return {benchmark.name: benchmark for benchmark in benchmarks}


_PLANETOID = _by_name(planetoid("Cora"), planetoid("CiteSeer"), planetoid("PubMed"))

CATALOG: dict[str, dict[str, Benchmark]] = {
    "PyG": _PLANETOID,
    "PyG-Planetoid": _PLANETOID,
    "PyG-WebKB": _by_name(webkb("Texas"), webkb("Cornell"), webkb("Wisconsin")),
    "PyG-Actor": {"none": actor()},
    "PyG-WikipediaNetwork": _by_name(wikipedia("Chameleon"), wikipedia("Squirrel")),
    "PyG-Airports": {region: airports(region) for region in ("USA", "Brazil", "Europe")},
    "Heterophilous": _by_name(
        heterophilous("Squirrel-filtered", "multiclass"),
        heterophilous("Chameleon-filtered", "multiclass"),
        heterophilous("Roman-empire", "multiclass"),
        heterophilous("Amazon-ratings", "multiclass"),
        heterophilous("Minesweeper", "binary"),
        heterophilous("Tolokers", "binary"),
        heterophilous("Questions", "binary"),
    ),
    "PyG-ZINC": {"subset": zinc(subset=True), "full": zinc(subset=False)},
    "PyG-GNNBenchmarkDataset": _by_name(
        csl(),
        presplit("MNIST", "graph"),
        presplit("CIFAR10", "graph"),
        presplit("PATTERN", "node", "binary"),
        presplit("CLUSTER", "node"),
    ),
    "OGB": {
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
            nodes("arxiv", "multiclass", "time", "node-feat", one_way=False),
            nodes("products", "multiclass", "sales_ranking", "node-feat", one_way=True),
            nodes("proteins", "multilabel", "species", "edge-feat", one_way=True),
            arxiv_structure(),
            pcqm4mv2(subset=False),
            pcqm4mv2(subset=True),
        ),
    },
    "GRAND-plus": _by_name(aminer_cs(), amazon2m()),
}


def find(format: str, name: str) -> Benchmark | None:
    """Look a data set up. In its name, letter case and ``_`` for ``-`` make no difference."""
    rows = {key.lower(): benchmark for key, benchmark in CATALOG.get(format, {}).items()}
    return rows.get(name.lower().replace("_", "-"))
