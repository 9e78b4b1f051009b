"""Every config key and every model, gathered from the modules that implement them."""

from dataclasses import replace
from typing import Any

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.graphgym import dgtat as dgtat_keys
from graphgps_dgtat.graphgym import (
    dialect,
    keys,
    node_batches,
    registry,
    training_settings,
    upstream,
)
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.graphgym.networks import (
    baselines,
    custom_gnn,
    dgtat,
    gps,
    grandplus,
    grit,
    minibatch,
    options,
    sat,
    scalable,
    stacked,
    tokengt,
    transformers,
)
from graphgps_dgtat.graphgym.networks.registered import MODELS

__all__ = ["IMPLEMENTED", "KEYS", "MODELS", "MODEL_KEYS", "REFUSED", "defaults", "flatten", "nest"]

_FAMILIES = (
    dgtat,
    gps,
    grit,
    transformers,
    custom_gnn,
    sat,
    tokengt,
    baselines,
    scalable,
    grandplus,
)
_SHARED = (
    keys,
    datasets,
    own_data,
    training_settings,
    node_batches,
    minibatch,
    inputs,
    dialect,
    options,
    stacked,
    dgtat_keys,
)

#: The keys that take effect. Where two modules declare one, the later is the one that counts.
IMPLEMENTED: dict[str, Key] = {
    name: key
    for module in (*_SHARED, *_FAMILIES)
    for name, key in getattr(module, "KEYS", {}).items()
}
KEYS = registry.KEYS
KEYS.update(upstream.KEYS | IMPLEMENTED)
REFUSED = upstream.REFUSED.keys() - IMPLEMENTED.keys()

_OF_THE_RUN = {*datasets.KEYS, *own_data.KEYS, *training_settings.KEYS, *node_batches.KEYS}
_OF_A_MODEL = ("gt.", "gnn.", "bn.", "posenc_", "graphormer.", "dgtat.", "model.graph_pooling")
#: The keys that describe a model, and not its data or its training.
MODEL_KEYS = [
    name
    for name in KEYS
    if (name.startswith(_OF_A_MODEL) or name in inputs.KEYS)
    and name not in (*_OF_THE_RUN, "dgtat.pretrained_config")
]

registry.register_ours(
    "network",
    {
        name: replace(stacked.with_stacked(minibatch.with_minibatches(spec)), name=name)
        for family in _FAMILIES
        for name, spec in family.MODELS.items()
    },
)


def defaults() -> dict[str, Any]:
    """The default of every key, by dotted name."""
    return {name: key.default for name, key in KEYS.items()}
