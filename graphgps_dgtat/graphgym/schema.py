"""Every config key and every model, gathered from the modules that implement them."""

from collections.abc import Iterator, MutableMapping
from dataclasses import replace
from functools import partial
from typing import Any

from graphgps_dgtat.graphgym import dgtat as dgtat_keys
from graphgps_dgtat.graphgym import (
    dialect,
    functions,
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
    minibatch,
    scalable,
    stacked,
    textbook,
    tokengt,
    transformers,
)
from graphgps_dgtat.graphgym.networks.registered import model_types
from graphgps_dgtat.graphgym.spec import ModelSpec

_FAMILIES = (dgtat, gps, transformers, custom_gnn, tokengt, baselines, scalable, textbook)
_RUN = (datasets, own_data, training_settings, node_batches)
_SHARED = (keys, *_RUN, minibatch, inputs, dialect, functions, stacked, dgtat_keys)

#: The keys that take effect. Where two modules declare one, the later is the one that counts.
IMPLEMENTED = {name: key for module in _SHARED + _FAMILIES for name, key in module.KEYS.items()}
KEYS = registry.KEYS
KEYS.update(upstream.KEYS | IMPLEMENTED)
REFUSED = upstream.REFUSED.keys() - IMPLEMENTED.keys()

_OF_THE_RUN = {name for module in _RUN for name in module.KEYS}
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


class _Models(MutableMapping[str, ModelSpec]):
    """The specs in GraphGym's ``network_dict``, by their ``model.type``. Assigning registers."""

    def __getitem__(self, name: str) -> ModelSpec:
        if name not in list(self):
            raise KeyError(name)
        return registry.lookup("network", name)

    def __setitem__(self, name: str, spec: ModelSpec) -> None:
        registry.table("network")[name] = spec

    def __delitem__(self, name: str) -> None:
        networks = registry.table("network")
        del networks[name if name in networks else registry.prefixed(name)]

    def __iter__(self) -> Iterator[str]:
        find = partial(registry.lookup, "network")
        return (one for one in model_types() if isinstance(find(one), ModelSpec))

    def __len__(self) -> int:
        return sum(1 for _ in self)


MODELS = _Models()
