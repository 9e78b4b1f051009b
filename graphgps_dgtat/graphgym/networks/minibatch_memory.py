"""The peak memory of a run in mini-batches, in bytes beyond the data as it was loaded.

Tables of the whole graph stay throughout. On top of them comes the largest of a training step, the
pass over all nodes, and the scoring of that pass.
"""

from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.hop_features import FLOAT32_ENTRIES
from graphgps_dgtat.graphgym import dgtat, node_batches
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.ops.minibatch.plans import EDGES_PER_NODE, PART_EDGES


def peak_bytes(cfg: CfgNode, dataset: Dataset) -> float:
    graph = dataset.graphs[0]
    nodes, edges, features = graph.num_nodes, graph.num_edges, graph.x.size(1)
    scoring = 28 * nodes * dataset.outputs  # the logits, their copies, and AUC's int64 keys
    passing = _step(cfg, nodes, edges, features), _whole_pass(cfg, nodes, edges, features), scoring
    return _tables(cfg, nodes, edges, features) + max(passing)


def _table(entries: int) -> int:
    return entries * (2 if entries > FLOAT32_ENTRIES else 4)


def _tables(cfg: CfgNode, nodes: int, edges: int, features: int) -> float:
    """Encodings, which count once they are read from their files, and indexes."""
    if cfg.model.type == "dgtat_mlp":
        return 0
    if cfg.model.type == "dgtat_nagphormer":
        own = cfg.dgtat.nagphormer
        return _table(nodes * (own.hops + 1) * (features + own.eigenvectors))
    total = 16 * nodes + (12 if cfg.train.sampler == "saint_rw" else 8) * edges
    if cfg.model.type == "dgtat":
        size = dgtat.sizes(cfg)
        total += nodes * (4 * (size.eigenvectors + size.walk_length) + 5 * cfg.dgtat.max_near)
        total += _table(edges * size.walk_length) + 8 * edges * cfg.dgtat.sampling
    return total


def _index(cfg: CfgNode, nodes: int) -> float:
    """The sampler's index of one layer."""
    per_node = 16 * (cfg.dgtat.max_near + cfg.dgtat.attention_width) + 4 * dgtat.most_picks(cfg)
    return cfg.dgtat.sampling * nodes * per_node


def _step(cfg: CfgNode, nodes: int, edges: int, features: int) -> float:
    rows = min(cfg.train.batch_size + node_batches.unlabelled(cfg), nodes)
    if cfg.model.type == "dgtat_nagphormer":
        tokens = rows * (cfg.dgtat.nagphormer.hops + 1)
        return footprint.transformer(cfg, tokens, tokens, 2 * cfg.gt.dim_hidden)
    if cfg.train.sampler == "saint_rw":
        rows = min(rows * (cfg.train.walk_length + 1), nodes)
        return footprint.states(cfg, rows, 8) + 4 * rows * features + 80 * edges * rows / nodes
    triple = cfg.model.type == "dgtat"
    layers, picks = 0.0, dgtat.most_picks(cfg) if triple and cfg.dgtat.sampling else 0
    witnesses = cfg.dgtat.minibatch.witnesses if triple and cfg.dgtat.virtual_nodes else 0
    for size in node_batches.fan_out(cfg):
        # A neighbour's degree is above the mean, so a size is taken to be reached if it can be.
        drawn = min(rows * (4 * edges / nodes if size < 0 else size), edges)
        layers += dgtat.layer_bytes(cfg, rows, drawn) if triple else 40 * drawn
        rows, witnesses = min(rows * (1 + picks) + drawn + witnesses, nodes), 0
        layers += 4 * rows * 6 * cfg.gt.dim_hidden
    if not layers:
        return footprint.states(cfg, rows, 8) + 12 * rows * features
    indexes = cfg.gt.layers * _index(cfg, nodes) if triple else 0
    return cfg.dgtat.train.views * (layers + 8 * rows * features) + indexes


def _whole_pass(cfg: CfgNode, nodes: int, edges: int, features: int) -> float:
    if cfg.model.type == "dgtat_mlp":
        return 0
    if cfg.model.type == "dgtat_nagphormer":  # where it is made ahead of training
        return 8 * edges + 12 * nodes * features
    if cfg.model.type == "dgtat_grandplus":
        return 12 * nodes * features
    total = 4 * nodes * cfg.gt.dim_hidden * (cfg.gt.layers + 2)
    part = min(PART_EDGES, edges + EDGES_PER_NODE * nodes)
    if cfg.model.type == "dgtat_gcn":
        return total + 64 * part
    size, width = dgtat.sizes(cfg), cfg.dgtat.attention_width
    streams = 4 * (size.eigenvectors + size.walk_length + 2 * cfg.dgtat.max_near)
    total += nodes * (streams + 16 * width * cfg.gt.layers) + _index(cfg, nodes)
    return total + part * (128 + 8 * size.walk_length + 16 * width + 24 * cfg.gt.n_heads)
