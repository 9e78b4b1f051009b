"""The config keys of a whole experiment, and those that the model families share."""

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key, fraction
from graphgps_dgtat.errors import InputError

KEYS: dict[str, Key] = {
    "out_dir": Key("results", "Folder that receives one sub-folder for each experiment."),
    "name_tag": Key("", "Appended to the name of the experiment's folder."),
    "seed": Key(0, "Seed of the first run; each repeat takes the next.", minimum=0, maximum=2**31),
    "run_multiple_splits": Key(
        [], "Split indices to train on, with one seed. Excludes `--repeat`.", minimum=0, kind=int
    ),
    "num_threads": Key(
        None, "CPU threads. Not set: a process's share of the cores.", None, 1, 4096, int
    ),
    "dgtat.memory_gb": Key(
        None,
        "The gigabytes that a process's estimate must fit in. Not set: what its device has.",
        minimum=0,
        kind=float,
    ),
    "model.type": Key("dgtat", "The model."),
    "model.graph_pooling": Key("add", "How nodes are pooled for a graph-level prediction."),
    "gt.layers": Key(3, "Number of layers.", minimum=1, maximum=1024),
    "gt.n_heads": Key(8, "Attention heads.", minimum=1),
    "gt.dim_hidden": Key(64, "Width of the layers.", minimum=1, maximum=65536),
    "gt.dropout": fraction(0.0, "Dropout in the layers."),
    "gt.attn_dropout": fraction(0.0, "Dropout on attention weights."),
    "gnn.dim_inner": Key(
        None, "Width of GraphGPS's models. Not set: `gt.dim_hidden`.", minimum=1, kind=int
    ),
    "gnn.layer_type": Key(
        "generalconv", "The layer of `custom_gnn` and `gnn`; in DGTAT, your own."
    ),
    "gnn.head": Key("default", "The head; `default` is named after `dataset.task`."),
    "gnn.layers_pre_mp": Key(
        0, "Linear layers before the first layer (GraphGPS's models).", minimum=0
    ),
    "gnn.layers_post_mp": Key(1, "Linear layers in that head; 0 counts as 1.", minimum=0),
    "gnn.batchnorm": Key(True, "BatchNorm in the layers of `gnn.layers_pre_mp`."),
    "gnn.dropout": fraction(0.0, "Dropout in those, in `custom_gnn` and in `mlp_graph`."),
    "gnn.l2norm": Key(True, "Unit-length rows in the layers of `gnn.layers_pre_mp`."),
    "pretrained.dir": Key("", "A results folder, ours or GraphGPS's, whose weights start the run."),
    "pretrained.reset_prediction_head": Key(
        True, "Start with a new head in place of the trained one."
    ),
    "pretrained.freeze_main": Key(False, "Train only the head; the rest runs as in evaluation."),
    "dgtat.pretrained_config": Key(True, "Take the model's settings from that folder's config."),
    "bn.eps": Key(1e-5, "Epsilon of BatchNorm outside the main layers.", minimum=0),
    "bn.mom": fraction(0.1, "Momentum of the same BatchNorm."),
}


def check_heads(cfg: CfgNode) -> None:
    """Refuse a width that the attention heads cannot share equally."""
    if cfg.gt.dim_hidden % cfg.gt.n_heads:
        raise InputError(
            f"gt.n_heads {cfg.gt.n_heads} must divide gt.dim_hidden {cfg.gt.dim_hidden}, which is "
            "the width of all heads together. Change one of the two."
        )
