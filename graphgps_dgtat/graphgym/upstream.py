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
_EIGEN = _group("eigen", {"laplacian_norm": "sym", "eigvec_norm": "L2", "max_freqs": 10})
_KERNEL = _group("kernel", {"times": [], "times_func": ""})
_WALK_FLAGS = {"add_identity": True, "add_node_attr": False, "add_inverse": False}

#: Encodings that cannot be enabled, and their other settings.
_ABSENT_ENCODINGS: dict[str, dict[str, Any]] = {
    "posenc_SignNet": _POSENC | _EIGEN | {"phi_out_dim": 4, "phi_hidden_dim": 64},
    "posenc_EquivStableLapPE": _EIGEN | {"raw_norm_type": "none"},
    "posenc_HKdiagSE": _POSENC | _KERNEL,
    "posenc_ElstaticSE": _POSENC | _KERNEL | {"kernel.times_func": "range(10)"},
    "posenc_RWPSE": _WALK_FLAGS | {"ksteps": 21},
    "posenc_GraphormerBias": {"node_degrees_only": False, "dim_pe": 0}
    | dict.fromkeys(["num_spatial_types", "num_in_degrees", "num_out_degrees"]),
}

#: Why a key changes nothing, and the defaults of the keys for which that holds.
NO_EFFECT: dict[str, dict[str, Any]] = {
    "Read only by GraphGym's own `gnn` and by networks that you register": {
        **_group("gnn", {"layers_mp": 2, "stage_type": "stack"}),
        **_group("gnn", {"skip_every": 1, "agg": "add", "normalize_adj": False}),
        **_group("gnn", {"msg_direction": "single", "self_msg": "concat", "att_heads": 1}),
        **_group("gnn", {"att_final_linear": False, "att_final_linear_bn": False}),
        **_group("gnn", {"keep_edge": 0.5, "clear_feature": True, "residual": False}),
        **_group("dataset", {"encoder_dim": 128, "edge_dim": 128}),
        "mem.inplace": False,
    },
    "Upstream's GPS and GRIT do not depend on it either": {
        "model.match_upper": True,
        **_group("gt", {"residual": True, "full_graph": True, "gamma": 1e-5}),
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
    "Encodings are always computed once and cached": {"dataset.pe_transform_on_the_fly": False},
    "The log always goes to both the terminal and `logging.log`": {"print": "both"},
    "Belongs to a model, an encoding, a data set or a mode that is refused": {
        **_group("graphormer", {"num_layers": 6, "embed_dim": 80, "num_heads": 4, "dropout": 0.0}),
        **_group("graphormer", {"attention_dropout": 0.0, "mlp_dropout": 0.0}),
        **_group("graphormer", {"input_dropout": 0.0, "use_graph_token": True}),
        **_group("gt.bigbird", {"attention_type": "block_sparse", "chunk_size_feed_forward": 0}),
        **_group("gt.bigbird", {"is_decoder": False, "add_cross_attention": False}),
        **_group("gt.bigbird", {"use_bias": False, "hidden_act": "relu", "block_size": 3}),
        **_group("gt.bigbird", {"max_position_embeddings": 128, "num_random_blocks": 3}),
        "gt.bigbird.layer_norm_eps": 1e-6,
        **_group("dataset", {"edge_train_mode": "all"}),
        **_group("dataset", {"edge_message_ratio": 0.8, "edge_negative_sampling_ratio": 1.0}),
        **_group("dataset", {"resample_disjoint": False}),
        **{
            name: default
            for group, defaults in _ABSENT_ENCODINGS.items()
            for name, default in _group(group, defaults).items()
        },
    },
}

#: Defaults, which are the only values accepted.
REFUSED: dict[str, Any] = {
    **{"devices": 1, "cfg_dest": "config.yaml", "custom_metrics": [], "best_by_loss": False},
    **{"view_emb": False, "gpu_mem": False, "benchmark": False},
    **{f"{group}.enable": False for group in _ABSENT_ENCODINGS},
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
