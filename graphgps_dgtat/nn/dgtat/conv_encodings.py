"""The encodings that ``DGTATConv`` makes for itself, once for each graph."""

from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.options import Sizes
from graphgps_dgtat.ops.graph.adjacency import check_edges, simple_adjacency
from graphgps_dgtat.ops.transforms import reads_graph


@dataclass(frozen=True)
class _Encoded:
    edge_index: Tensor
    batch: Tensor | None
    fields: dict[str, Tensor]

    def is_of(self, edge_index: Tensor, nodes: int, batch: Tensor | None) -> bool:
        return nodes == len(self.fields["order"]) and all(
            a is b if a is None or b is None else a.device == b.device and torch.equal(a, b)
            for a, b in ((edge_index, self.edge_index), (batch, self.batch))
        )


#: By settings, the last graph that any layer encoded, so that a stack of layers encodes it once.
_LATEST: "WeakValueDictionary[str, _Encoded]" = WeakValueDictionary()


class GraphEncoder:
    """Encodes a copy of a graph in which the nodes of each batch member come together.

    Beside the ``dgtat_*`` fields and the copy's ``edge_index``, ``batch`` and ``ptr``, it gives
    ``order``, the caller's row of each node of the copy, and its ``inverse``.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.transform = AddDGTATEncodings(
            eigenvectors=0, walk_length=sizes.walk_length, hops=sizes.hops, rare_first=True
        )
        self._latest: _Encoded | None = None

    def __call__(self, edge_index: Tensor, nodes: int, batch: Tensor | None) -> dict[str, Tensor]:
        if torch.compiler.is_exporting():
            raise InputError(
                "DGTATConv's encodings cannot be exported with it. Compute them first, as "
                "conv.encode(edge_index, num_nodes), and pass them to the layer as encodings=."
            )
        settings = repr(self.transform)
        for known in (self._latest, _LATEST.get(settings)):
            if known and known.is_of(edge_index, nodes, batch):
                break
        else:
            known = _LATEST[settings] = self._encode(edge_index, nodes, batch)
        self._latest = known
        return dict(known.fields)

    @reads_graph
    @torch.inference_mode(False)  # a later pass may need gradients
    def _encode(self, edge_index: Tensor, nodes: int, batch: Tensor | None) -> _Encoded:
        if batch is not None and batch.shape != (nodes,):
            raise InputError(f"batch has shape {list(batch.shape)}, but x has {nodes} rows")
        check_edges(edge_index, nodes)
        graphs = simple_adjacency(edge_index, nodes).components() if batch is None else batch.cpu()
        by_graph = np.argsort(graphs := np.asarray(graphs), kind="stable")
        starts = np.flatnonzero(np.diff(graphs[by_graph])) + 1
        ptr, order, inverse = (
            torch.from_numpy(ids).to(edge_index.device)
            for ids in (np.r_[0, starts, nodes], by_graph, np.argsort(by_graph, kind="stable"))
        )
        transform = replace(self.transform, candidates=0) if edge_index.is_cpu else self.transform
        fields = {"edge_index": inverse.take(edge_index.long())}
        fields |= transform.compute(Data(**fields, num_nodes=nodes))
        del fields["dgtat_id"]  # which would be each node's row
        members = torch.repeat_interleave(ptr.diff(), output_size=nodes)
        fields |= {"batch": members, "ptr": ptr, "order": order, "inverse": inverse}
        return _Encoded(edge_index.clone(), None if batch is None else batch.clone(), fields)
