"""Every family of models takes a step in bfloat16, under the CPU's casting rules and CUDA's."""

from contextlib import nullcontext

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from graphgps_dgtat.experiments.bench.trainer import Trainer
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.runner.config import load_config

#: From "CUDA ops that can autocast to float32" in torch's manual. The CPU keeps these in bfloat16.
FLOAT32_ON_CUDA = {
    *("exp", "expm1", "log", "log1p", "pow", "__pow__", "square", "reciprocal", "rsqrt"),
    *("sum", "cumsum", "prod", "norm", "normalize", "softmax", "log_softmax", "softplus"),
    *("layer_norm", "group_norm", "cosine_similarity", "cdist", "__rtruediv__", "__rdiv__"),
}
STABLE = (
    "dataset.node_encoder_name TypeDictNode+EquivStableLapPE posenc_EquivStableLapPE.enable true"
)
VARIANTS = [
    *(f"{model}/cora" for model in ("dgtat", "gat", "gatv2", "gcn", "gcnii", "grandplus")),
    *(f"{model}/cora" for model in ("graphsaint", "gt", "mlp", "nagphormer", "graphormer")),
    *(f"{model}/zinc" for model in ("dgtat", "bigbird", "gps", "graphormer", "grit", "gt")),
    *(f"{model}/airports-usa" for model in ("exphormer", "polynormer", "sage", "sgformer")),
    *("dgtat/pubmed-minibatch", "graphormer/zinc-slim", "textbook/cora"),
    *(f"san/zinc gt.layer_type {layer}" for layer in ("SANLayer", "SAN2Layer")),
    *(f"sat/zinc dgtat.sat.subgraphs {choice}" for choice in ("true", "false")),
    *("tokengt/zinc", "tokengt/zinc dgtat.tokengt.attention performer gt.attn_dropout 0"),
    *(f"gnnplus/zinc gnn.layer_type {layer}" for layer in ("gine", "gatedgcn", "gcn", "gcne")),
    *(f"gps/zinc gt.layer_type {kind}" for kind in ("PNA+Performer", "GAT+DGTAT", "GENConv+None")),
    *(f"gps/zinc gt.layer_type {local}+None {STABLE}" for local in ("GINE", "CustomGatedGCN")),
]


class CudaCasting(TorchFunctionMode):
    """Adds CUDA's rules to the CPU's autocast, where the two differ."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, casting = func.__name__, torch.is_autocast_enabled("cpu")
        if casting and name in FLOAT32_ON_CUDA:
            args = tree_map_only(Tensor, lambda x: x.float() if x.is_floating_point() else x, args)
        if casting and name == "index_copy":  # only the CPU promotes its arguments
            with torch.autocast("cpu", enabled=False):
                return func(*args, **(kwargs or {}))
        return func(*args, **(kwargs or {}))


def configured(variant):
    name, *overrides = variant.split()
    small = "gt.layers 2 gnn.layers_mp 2 graphormer.num_layers 2 train.iter_per_epoch 1"
    overrides += f"{small} optim.num_warmup_epochs 0 dgtat.train.bfloat16 true".split()
    return load_config(f"configs/{name}.yaml", overrides)


def test_every_model_is_listed():
    assert {configured(variant).model.type for variant in VARIANTS} >= set(schema.MODELS)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_model_takes_steps(variant):
    cfg = configured(variant)
    dataset = datasets.synthetic(cfg)
    trainer = Trainer(cfg, dataset, dataset.splits[0])
    for rules in (nullcontext(), CudaCasting()):
        before = torch.nn.utils.parameters_to_vector(trainer.model.parameters())
        with rules:
            trainer.epoch()
        after = torch.nn.utils.parameters_to_vector(trainer.model.parameters())
        assert after.dtype == torch.float32
        assert after.isfinite().all() and not torch.equal(before, after)
