"""``model.type: dgtat_grandplus``."""

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.networks.options import block_options
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.grandplus import GRANDPlus, Propagation

KEYS = {
    "dgtat.grandplus.steps": Key(6, "GRAND+'s T: the longest walk that Π counts.", minimum=0),
    "dgtat.grandplus.alpha": Key(0.2, "Its α: step n weighs (1 − α)ⁿ.", minimum=0, maximum=1),
    "dgtat.grandplus.top_k": Key(32, "Entries kept of each row of Π.", minimum=1, maximum=4096),
    "dgtat.grandplus.r_max": Key(1e-5, "Mass per edge below which the push stops.", minimum=0),
    "dgtat.grandplus.unit_rows": Key(False, "Scale each layer's input to unit rows."),
    "dgtat.grandplus.batch_norm": Key(False, "Then apply BatchNorm to it."),
}


def _check(cfg: CfgNode) -> None:
    if cfg.train.sampler != "neighbor":
        raise InputError("dgtat_grandplus trains on batches of nodes: set train.sampler neighbor.")


def _build(cfg: CfgNode, dataset: Dataset) -> GRANDPlus:
    x, own = dataset.graphs[0].x, cfg.dgtat.grandplus
    if not x.is_floating_point():
        raise InputError(
            f"dgtat_grandplus takes numbers, but {dataset.name}'s features are categories. "
            "Choose another model.type, such as dgtat_gcn."
        )
    return GRANDPlus(
        [x.size(1), *[cfg.gt.dim_hidden] * (cfg.gt.layers - 1), dataset.outputs],
        Propagation(
            steps=own.steps,
            alpha=own.alpha,
            top_k=own.top_k,
            r_max=own.r_max,
            dropout=cfg.dgtat.train.node_dropout,
        ),
        input_dropout=block_options(cfg).feature_dropout,
        dropout=cfg.gt.dropout,
        unit_rows=own.unit_rows,
        batch_norm=own.batch_norm,
    )


MODELS = {"dgtat_grandplus": ModelSpec(_build, check=_check)}
