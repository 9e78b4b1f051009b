"""Keys of GraphGym, GraphGPS and GRIT that no model of ours reads, with their defaults.

Existing files hold them, so they load. One that would change a result upstream is refused unless
it is at its default; the others are accepted at any value, and documented as having no effect.
"""

from typing import Any

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.tree import flatten

_POSENC = {"model": "none", "dim_pe": 16, "layers": 3, "n_heads": 4, "post_layers": 0}
_POSENC |= {"raw_norm_type": "none", "pass_as_var": False}
_KERNEL = flatten({"times": [], "times_func": ""}, "kernel.")
_KERNELS = ("RWSE", "HKdiagSE", "ElstaticSE")
_WALK_FLAGS = {"add_identity": True, "add_node_attr": False, "add_inverse": False}

#: LRGB's encoding of edges, which none of its files turns on.
_RWSE_EDGE = _POSENC | _KERNEL | {"num_global": 2, "global_edge_dropout": 0.2}

#: Why a key changes nothing, and the defaults of the keys for which that holds.
NO_EFFECT: dict[str, dict[str, Any]] = {
    "Read only by GraphGym's own `gnn` and by networks that you register": {
        **flatten({"stage_type": "stack", "skip_every": 1, "agg": "add"}, "gnn."),
        **flatten({"msg_direction": "single", "self_msg": "concat", "att_heads": 1}, "gnn."),
        **flatten({"att_final_linear": False, "att_final_linear_bn": False}, "gnn."),
        **flatten({"normalize_adj": False, "keep_edge": 0.5, "clear_feature": True}, "gnn."),
        **flatten({"encoder_dim": 128, "edge_dim": 128}, "dataset."),
        "mem.inplace": False,
    },
    "Upstream's models do not depend on it either": {
        "model.match_upper": True,
        **flatten({"heads": 4, "attn_dropout": 0.1, "use_vn": True, "norm_type": "layer"}, "gnn."),
        **{"gnn.vn_pooling": "add", "gt.vn_pooling": "mean"},
        **flatten({"chunk_size_feed_forward": 0, "max_position_embeddings": 128}, "gt.bigbird."),
        **flatten({"is_decoder": False, "add_cross_attention": False}, "gt.bigbird."),
        **{f"posenc_{name}.pass_as_var": False for name in ("LapPE", "SignNet", *_KERNELS)},
        **{f"posenc_{name}.n_heads": 4 for name in ("SignNet", *_KERNELS)},
        **{f"posenc_{name}.post_layers": 0 for name in _KERNELS},
        "posenc_SignNet.raw_norm_type": "none",
        "posenc_EquivStableLapPE.eigen.laplacian_norm": "sym",
        **flatten(_WALK_FLAGS, "posenc_RWPSE."),
        **flatten({"use": True, "sparse": False, "signed_sqrt": True, "fwl": False}, "gt.attn."),
        **flatten(_POSENC | _WALK_FLAGS, "posenc_RRWP."),
        **flatten({"num_cycles": 0.5, "stop_patience": 100}, "optim."),
        **flatten({"encoder": True, "encoder_name": "db", "encoder_bn": True}, "dataset."),
        **flatten({"cache_save": False, "cache_load": False}, "dataset."),
    },
    "Written into upstream's saved configs, and read by none of its models": {
        **{"run_dir": "", "example_arg": "example", "example_group.example_arg": "example"},
    },
    "Follows from the data": {
        **flatten({"dim_in": 1, "dim_out": 1, "num_splits": 1}, "share."),
        "dataset.transductive": True,
        "gnn.dim_edge": None,
        "gt.pna_degrees": [],
    },
    "The encoding has a fixed width": {
        **flatten(_KERNEL | {"kernel.times_func": "range(10)"}, "posenc_ElstaticSE."),
        "posenc_GraphormerBias.dim_pe": 0,
    },
    "Encodings are always computed once and cached": {"dataset.pe_transform_on_the_fly": False},
    "The log always goes to both the terminal and `logging.log`": {"print": "both"},
    "Belongs to an encoding that is refused": flatten(_RWSE_EDGE, "posenc_RWSEEdge."),
}

#: Defaults, which are the only values accepted.
REFUSED: dict[str, Any] = {
    **{"devices": 1, "cfg_dest": "config.yaml", "custom_metrics": [], "best_by_loss": False},
    **{"view_emb": False, "gpu_mem": False, "benchmark": False},
    "posenc_RWSEEdge.enable": False,
    "posenc_RRWP.spd": False,
    "gt.rezero": False,
    "model.size_average": "mean",
    **flatten({"early_stop_by_lr": False, "early_stop_by_perf": False}, "optim."),
    **flatten({"shuffle_split": True, "transform": "none", "remove_feature": False}, "dataset."),
    **flatten({"tu_simple": True, "to_undirected": False, "location": "local"}, "dataset."),
    **flatten({"label_table": "none", "label_column": "none"}, "dataset."),
    "dataset.infer_link_label": "None",
    **flatten({"sample_node": False, "node_per_graph": 32, "radius": "extend"}, "train."),
    "train.epoch_resume": -1,
    **flatten({"sampler": "full_batch", "sample_node": False, "node_per_graph": 32}, "val."),
    "val.radius": "extend",
}

KEYS: dict[str, Key] = {
    name: Key(default, reason, kind=int if default is None else None)
    for reason, defaults in (*NO_EFFECT.items(), ("Refused unless at its default", REFUSED))
    for name, default in defaults.items()
}
