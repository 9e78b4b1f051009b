"""Keys of GraphGym, GraphGPS and GRIT that no model of ours reads, with their defaults.

Existing files hold them, so they load. One that would change a result upstream is refused unless
it is at its default; the others are accepted at any value, and documented as having no effect.
"""

from typing import Any

from graphgps_dgtat.config.key import Key


def _group(prefix: str, defaults: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": default for name, default in defaults.items()}


_POSENC = {
    "model": "none",
    "dim_pe": 16,
    "layers": 3,
    "n_heads": 4,
    "post_layers": 0,
    "raw_norm_type": "none",
    "pass_as_var": False,
}
_KERNEL = _group("kernel", {"times": [], "times_func": ""})
_KERNELS = ("RWSE", "HKdiagSE", "ElstaticSE")
_WALK_FLAGS = {"add_identity": True, "add_node_attr": False, "add_inverse": False}

#: LRGB's encoding of edges, which none of its files turns on.
_RWSE_EDGE = _POSENC | _KERNEL | {"num_global": 2, "global_edge_dropout": 0.2}

#: Why a key changes nothing, and the defaults of the keys for which that holds.
NO_EFFECT: dict[str, dict[str, Any]] = {
    "Read only by GraphGym's own `gnn` and by networks that you register": {
        **_group("gnn", {"stage_type": "stack"}),
        **_group("gnn", {"skip_every": 1, "agg": "add", "normalize_adj": False}),
        **_group("gnn", {"msg_direction": "single", "self_msg": "concat", "att_heads": 1}),
        **_group("gnn", {"att_final_linear": False, "att_final_linear_bn": False}),
        **_group("gnn", {"keep_edge": 0.5, "clear_feature": True}),
        **_group("dataset", {"encoder_dim": 128, "edge_dim": 128}),
        "mem.inplace": False,
    },
    "Upstream's models do not depend on it either": {
        "model.match_upper": True,
        **_group("gnn", {"heads": 4, "attn_dropout": 0.1, "use_vn": True, "norm_type": "layer"}),
        **{"gnn.vn_pooling": "add", "gt.vn_pooling": "mean"},
        **_group("gt.bigbird", {"chunk_size_feed_forward": 0, "max_position_embeddings": 128}),
        **_group("gt.bigbird", {"is_decoder": False, "add_cross_attention": False}),
        **{f"posenc_{name}.pass_as_var": False for name in ("LapPE", "SignNet", *_KERNELS)},
        **{f"posenc_{name}.n_heads": 4 for name in ("SignNet", *_KERNELS)},
        **{f"posenc_{name}.post_layers": 0 for name in _KERNELS},
        "posenc_SignNet.raw_norm_type": "none",
        "posenc_EquivStableLapPE.eigen.laplacian_norm": "sym",
        **_group("posenc_RWPSE", _WALK_FLAGS),
        **_group("gt.attn", {"use": True, "sparse": False, "signed_sqrt": True, "fwl": False}),
        **_group("posenc_RRWP", _POSENC | _WALK_FLAGS),
        **_group("optim", {"num_cycles": 0.5, "stop_patience": 100}),
        **_group("dataset", {"encoder": True, "encoder_name": "db", "encoder_bn": True}),
        **_group("dataset", {"cache_save": False, "cache_load": False}),
    },
    "Written into upstream's saved configs, and read by none of its models": {
        **{"run_dir": "", "example_arg": "example", "example_group.example_arg": "example"},
    },
    "Follows from the data": {
        **_group("share", {"dim_in": 1, "dim_out": 1, "num_splits": 1}),
        "dataset.transductive": True,
        "gnn.dim_edge": None,
        "gt.pna_degrees": [],
    },
    "The encoding has a fixed width": {
        **_group("posenc_ElstaticSE", _KERNEL | {"kernel.times_func": "range(10)"}),
        "posenc_GraphormerBias.dim_pe": 0,
    },
    "Encodings are always computed once and cached": {"dataset.pe_transform_on_the_fly": False},
    "The log always goes to both the terminal and `logging.log`": {"print": "both"},
    "Belongs to an encoding, a data set or a mode that is refused": {
        **_group("dataset", {"edge_train_mode": "all"}),
        **_group("dataset", {"edge_message_ratio": 0.8, "edge_negative_sampling_ratio": 1.0}),
        **_group("dataset", {"resample_disjoint": False}),
        **_group("posenc_RWSEEdge", _RWSE_EDGE),
    },
}

#: Defaults, which are the only values accepted.
REFUSED: dict[str, Any] = {
    **{"devices": 1, "cfg_dest": "config.yaml", "custom_metrics": [], "best_by_loss": False},
    **{"view_emb": False, "gpu_mem": False, "benchmark": False},
    "posenc_RWSEEdge.enable": False,
    "posenc_RRWP.spd": False,
    "gt.rezero": False,
    "model.size_average": "mean",
    **_group("optim", {"early_stop_by_lr": False, "early_stop_by_perf": False}),
    **_group("dataset", {"shuffle_split": True, "transform": "none", "remove_feature": False}),
    **_group("dataset", {"tu_simple": True, "to_undirected": False, "location": "local"}),
    **_group("dataset", {"label_table": "none", "label_column": "none"}),
    "dataset.infer_link_label": "None",
    **_group("train", {"sample_node": False, "node_per_graph": 32, "radius": "extend"}),
    "train.epoch_resume": -1,
    **_group("val", {"sampler": "full_batch", "sample_node": False, "node_per_graph": 32}),
    "val.radius": "extend",
}

KEYS: dict[str, Key] = {
    name: Key(default, reason, kind=int if default is None else None)
    for reason, defaults in (*NO_EFFECT.items(), ("Refused unless at its default", REFUSED))
    for name, default in defaults.items()
}
