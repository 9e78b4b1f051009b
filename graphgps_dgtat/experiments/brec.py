"""BREC's reliable paired comparison of two graphs (Wang and Zhang, 2024)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import Compose
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.results.brec import Comparison
from graphgps_dgtat.runner import machine, pipeline
from graphgps_dgtat.training.seeding import seed_everything

OUTPUTS, RELABELLINGS = 16, 32
_PAIRS_IN_BATCH = 8
_RIDGE = 1e-7
#: Training ends once an epoch's mean loss is below this.
_SEPARATED_LOSS = 0.2


def compare_pair(cfg: CfgNode, pair: tuple[Data, Data], seed: int) -> Comparison:
    """With a fresh model, and Adam at the config's rate and weight decay."""
    pipeline.activate(cfg)
    device, encode = machine.choose_device(cfg), Compose(model_spec(cfg).encodings(cfg))
    seed_everything(device, seed)
    model = pipeline.build_model(cfg, Dataset("BREC", pair, "graph", "regression", OUTPUTS)).to(
        device
    )
    optim = cfg.optim
    adam = torch.optim.Adam(model.parameters(), optim.base_lr, weight_decay=optim.weight_decay)
    return compare(model, pair, lambda graph: encode(graph).to(device), adam, optim.max_epoch)


def compare(
    model: nn.Module,
    pair: tuple[Data, Data],
    prepare: Callable[[Data], Data],
    optimizer: torch.optim.Optimizer,
    epochs: int,
) -> Comparison:
    """Train ``model`` to push the two graphs' outputs apart, then test whether they differ.

    The same test between relabellings of one of the two shows whether the model only reacts to the
    order of the nodes. Draws come from torch's global generator.

    Args:
        prepare: adds the encodings to one graph, after it was relabelled.
    """
    between = _batches(pair, prepare)
    within = _batches([pair[int(torch.randint(2, ()))]] * 2, prepare)
    trained = _train(model, between, optimizer, epochs)
    model.eval()
    with torch.no_grad():
        outputs = [torch.cat([model(batch) for batch in side]) for side in (between, within)]
    if not all(out.isfinite().all() for out in outputs):
        raise InputError("Training diverged. Lower optim.base_lr.")
    first, second = (t_squared(out[0::2] - out[1::2]) for out in outputs)
    return Comparison(first, second, trained)


def t_squared(differences: Tensor) -> float:
    """d̄ᵀ S⁺ d̄, for the rows' mean and covariance. As in BREC's code, without the factor q.

    A difference that never varies is lost in the pseudo-inverse, so BREC has a second form with a
    ridge on S. That one is the larger only in this case, and the larger counts.
    """
    mean, covariance = differences.mean(0), differences.T.cov()
    ridged = covariance + _RIDGE * torch.eye(len(mean), device=mean.device)
    return max(float(mean @ torch.linalg.pinv(s) @ mean) for s in (covariance, ridged))


def relabelled(graph: Data) -> Data:
    """The same featureless graph with its nodes in a random order, and its edges sorted anew."""
    edges = torch.randperm(graph.num_nodes)[graph.edge_index]
    order = (edges[0] * graph.num_nodes + edges[1]).argsort()
    return Data(x=graph.x, edge_index=edges[:, order], num_nodes=graph.num_nodes)


def _batches(pair: Sequence[Data], prepare: Callable[[Data], Data]) -> list[Batch]:
    """The two graphs take turns in each batch."""
    return [
        Batch.from_data_list([prepare(relabelled(graph)) for graph in [*pair] * _PAIRS_IN_BATCH])
        for _ in range(RELABELLINGS // _PAIRS_IN_BATCH)
    ]


def _train(
    model: nn.Module, batches: list[Batch], optimizer: torch.optim.Optimizer, epochs: int
) -> int:
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    model.train()
    for epoch in range(epochs):
        mean = 0.0
        for batch in batches:
            optimizer.zero_grad()
            out = model(batch)
            loss = F.cosine_similarity(out[0::2], out[1::2]).relu().mean()
            loss.backward()
            optimizer.step()
            mean += loss.item() / len(batches)
        if mean < _SEPARATED_LOSS:
            return epoch + 1
        schedule.step(mean)
    return epochs
