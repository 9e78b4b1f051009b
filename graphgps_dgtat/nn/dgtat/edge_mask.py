"""Where PyG's explainers leave their mask of the edges."""

from torch import Tensor
from torch.nn import functional as F
from torch_geometric.nn import MessagePassing


class EdgeMask(MessagePassing):
    """Scales edges' weights by the mask that ``Explainer`` gives to every ``MessagePassing``."""

    def applied(self, weights: Tensor) -> Tensor:
        """``weights`` [P, heads] has the caller's edges first; the other pairs are not masked."""
        if not self.explain or self._edge_mask is None:
            return weights
        mask = self._edge_mask.sigmoid() if self._apply_sigmoid else self._edge_mask
        return weights * F.pad(mask, (0, weights.size(0) - mask.size(0)), value=1)[:, None]
