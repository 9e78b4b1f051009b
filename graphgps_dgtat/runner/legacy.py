"""Names of release 0.1.0's ``graphgym.plugin`` whose successors take other arguments."""

from typing import Any

from yacs.config import CfgNode

from graphgps_dgtat.graphgym import global_config, schema, spec, training_settings


class Network(spec.Network):
    def __init__(self, model_type: str, dim_in: int, dim_out: int) -> None:
        super().__init__(schema.MODELS[model_type](dim_in, dim_out).model)


def adopt(given: dict[str, Any], with_training: bool = False) -> CfgNode:
    return global_config.adopt(given, [*given, *(training_settings.KEYS if with_training else ())])


def loaded_edge_features() -> int:
    return global_config.outline().graphs[0].num_edge_features
