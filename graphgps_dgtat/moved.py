"""Where the modules and names of earlier releases are now. Their old paths keep working."""

from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from graphgps_dgtat.import_hooks import add_alias, after_import

#: From a module's old path to its present one.
MODULES = {
    "graphgym.bench": "experiments.bench",
    "graphgym.bench.costs": "experiments.bench.costs",
    "graphgym.bench.recall": "experiments.bench.recall",
    "graphgym.bench.setups": "experiments.bench.setups",
    "graphgym.bench.trainer": "experiments.bench.trainer",
    "graphgym.bench.trial": "experiments.bench.trial",
    "graphgym.bench.workers": "experiments.bench.workers",
    "graphgym.config": "runner.config",
    "graphgym.datasets": "graphgym.loaders.datasets",
    "graphgym.experiments": "experiments",
    "graphgym.experiments.definition": "experiments.definition",
    "graphgym.experiments.runner": "experiments.runner",
    "graphgym.experiments.sections": "experiments.sections",
    "graphgym.experiments.settings": "experiments.settings",
    "graphgym.experiments.smoothness": "experiments.smoothness",
    "graphgym.experiments.space": "experiments.space",
    "graphgym.experiments.study": "experiments.study",
    "graphgym.experiments.unrecorded": "experiments.unrecorded",
    "graphgym.explain": "runner.explain.attention",
    "graphgym.explain_layers": "runner.explain.layers",
    "graphgym.explain_subject": "runner.explain.subject",
    "graphgym.machine": "runner.machine",
    "graphgym.memory": "runner.memory",
    "graphgym.networks.inputs": "graphgym.encoders.inputs",
    "graphgym.networks.mixing": "graphgym.layers.mixing",
    "graphgym.networks.posenc": "graphgym.encoders.posenc",
    "graphgym.own_data": "graphgym.loaders.own_data",
    "graphgym.pipeline": "runner.pipeline",
    "graphgym.predict": "runner.predict",
    "graphgym.reference": "runner.reference",
    "graphgym.saved": "runner.saved",
    "graphgym.smoke": "runner.smoke",
    "graphgym.splitting": "graphgym.loaders.splitting",
    "graphgym.tracking": "runner.tracking",
    "graphgym.training": "runner.training",
    "graphgym.user_loaders": "graphgym.loaders.user_loaders",
    "graphgym.values": "config.values",
    "graphgym.yaml_file": "config.yaml_file",
    "nn.dgtat_breakdown": "nn.dgtat.breakdown",
    "nn.dgtat_ends": "nn.dgtat.ends",
    "nn.dgtat_options": "nn.dgtat.options",
    "nn.dgtat_position": "nn.dgtat.position",
    "nn.dgtat_scores": "nn.dgtat.scores",
    "nn.dgtat_state": "nn.dgtat.state",
    "nn.dgtat_trace": "nn.dgtat.trace",
    "nn.dgtat_virtual": "nn.dgtat.virtual",
    "nn.gated_gcn": "nn.gps.gated_gcn",
    "nn.gps_branches": "nn.gps.branches",
    "nn.mixed": "nn.gps.mixed",
    "ops.adjacency": "ops.graph.adjacency",
    "ops.affinity": "ops.attention.affinity",
    "ops.aggregate": "ops.attention.aggregate",
    "ops.banded": "ops.graph.banded",
    "ops.batches": "ops.graph.batches",
    "ops.boxes": "ops.topk.kd_tree",
    "ops.edges": "ops.attention.edges",
    "ops.grit": "ops.attention.grit",
    "ops.hops": "ops.graph.hops",
    "ops.identifiers": "ops.graph.identifiers",
    "ops.incoming": "ops.minibatch.incoming",
    "ops.jaccard": "ops.attention.jaccard",
    "ops.low_frequencies": "ops.graph.low_frequencies",
    "ops.neighbors": "ops.graph.neighbors",
    "ops.overlaps": "ops.topk.inverted_index",
    "ops.padding": "ops.attention.padding",
    "ops.performer": "ops.attention.performer",
    "ops.plans": "ops.minibatch.plans",
    "ops.progress": "ops.kernels.progress",
    "ops.propagate": "ops.graph.propagate",
    "ops.push": "ops.minibatch.push",
    "ops.ranking": "ops.topk.ranking",
    "ops.relative_walks": "ops.graph.relative_walks",
    "ops.root": "ops.attention.root",
    "ops.saint": "ops.minibatch.saint",
    "ops.samplers": "ops.topk.samplers",
    "ops.scores": "ops.attention.scores",
    "ops.search": "ops.topk.search",
    "ops.simd": "ops.kernels.simd",
    "ops.smoothness": "ops.graph.smoothness",
    "ops.spectrum": "ops.graph.spectrum",
    "ops.subspace": "ops.graph.subspace",
    "ops.team": "ops.kernels.team",
    "ops.threads": "ops.kernels.threads",
    "ops.topology": "ops.topk.topology",
    "ops.transition": "ops.graph.transition",
    "ops.walks": "ops.graph.walks",
}

#: The same for a name that was changed, or that left its module. Modules go by their present paths.
NAMES = {
    "experiments.bench.recall.judge": "experiments.bench.recall.measure_recall",
    "graphgym.networks.dgtat.KEYS": "graphgym.dgtat.KEYS",
    "graphgym.networks.dgtat.attention_options": "graphgym.dgtat.attention_options",
    "graphgym.networks.dgtat.encodings": "graphgym.dgtat.encodings",
    "graphgym.networks.dgtat.layer_bytes": "graphgym.dgtat.layer_bytes",
    "graphgym.networks.dgtat.pooling": "graphgym.dgtat.pooling",
    "graphgym.networks.dgtat.sizes": "graphgym.dgtat.sizes",
    "graphgym.networks.registered.publish": "graphgym.global_config.publish",
    "graphgym.modules.EdgeEncoder": "graphgym.encoders.dgtat.DGTATEdgeEncoder",
    "graphgym.modules.Layer": "graphgym.layers.dgtat.Layer",
    "graphgym.modules.NodeEncoder": "graphgym.encoders.dgtat.DGTATNodeEncoder",
    "graphgym.modules.VirtualHead": "graphgym.heads.DGTATHead",
    "graphgym.node_batches.sources": "runner.node_sources.sources",
    "graphgym.plugin.Network": "runner.legacy.Network",
    "graphgym.plugin.PREFIX": "graphgym.registry.PREFIX",
    "graphgym.plugin.adopt": "runner.legacy.adopt",
    "graphgym.plugin.load": "graphgym.loaders.hosted.load",
    "graphgym.plugin.loaded_edge_features": "runner.legacy.loaded_edge_features",
    "graphgym.plugin.train": "runner.hosted.train",
    "graphgym.spec.Key": "config.key.Key",
    "nn.dgtat.DGTATLayer": "nn.dgtat.layer.DGTATLayer",
    "nn.dgtat.TripleAttention": "nn.dgtat.attention.TripleAttention",
    "nn.gps.GPSLayer": "nn.gps.layer.GPSLayer",
    "nn.gps.Layout": "nn.gps.layout.Layout",
    "nn.gps.Norm": "nn.gps.layer.Norm",
    "ops.topk.inverted_index.Overlaps": "ops.topk.inverted_index.InvertedIndex",
    "ops.topk.kd_tree.Boxes": "ops.topk.kd_tree.KDTree",
    "ops.topk.kd_tree.build_boxes": "ops.topk.kd_tree.build_tree",
    "runner.config.SHIPPED": "config.shipped.SHIPPED",
    "runner.config.shipped_configs": "config.shipped.shipped_configs",
    "runner.training.check": "runner.config.check_training",
    "training.evaluation.judge": "training.evaluation.score_pass",
}

#: Modules that are gone, and whose names are all above.
DISSOLVED = ("graphgym.modules", "graphgym.plugin")

_ROOT = "graphgps_dgtat."


def keep_old_paths() -> None:
    for old, new in MODULES.items():
        add_alias(_ROOT + old, _ROOT + new)
    for old in DISSOLVED:
        add_alias(_ROOT + old, None)
    for home in {old.rpartition(".")[0] for old in (*MODULES, *NAMES, *DISSOLVED)}:
        after_import(_ROOT + home, _answer_for_old_names)


def _answer_for_old_names(module: ModuleType) -> None:
    vars(module)["__getattr__"] = partial(_find, module.__name__)


def _find(module: str, name: str) -> Any:
    old = f"{module}.{name}".removeprefix(_ROOT)
    if old in MODULES:
        return import_module(_ROOT + MODULES[old])
    if old in DISSOLVED:
        return import_module(_ROOT + old)
    if old not in NAMES:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    home, _, new = NAMES[old].rpartition(".")
    return getattr(import_module(_ROOT + home), new)
