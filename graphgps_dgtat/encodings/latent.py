"""A few directions of the node features, in which the cosine says how alike two nodes are."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding


@dataclass
class AddLatentFeatures(Encoding):
    """Adds ``latent_features`` [N, at most ``size``]: latent semantic analysis of x.

    Columns are weighed by their inverse document frequency, which leaves dense ones as they are,
    and rows get unit length. The result is centred. Category ids give no columns.
    """

    size: int = 128
    reads = ("x",)

    def compute(self, data: Data) -> dict[str, Tensor]:
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        x = data.x.cpu()
        if not x.is_floating_point() or x.size(1) < 2:
            return {"latent_features": torch.zeros(len(x), 0, device=data.x.device)}
        entries = x.to_sparse_coo().coalesce()
        (rows, columns), values = entries.indices().numpy(), entries.values().numpy()
        weight = 1 + np.log(len(x) / np.bincount(columns)[columns], dtype=np.float32)
        matrix = normalize(sparse.csr_matrix((values * weight, (rows, columns)), x.shape))
        if min(x.shape) > self.size:
            vectors, scales, _ = randomized_svd(matrix, self.size, n_iter=3, random_state=0)
            latent = vectors * scales
        else:
            latent = matrix.toarray()
        latent = normalize(latent - latent.mean(axis=0))
        return {"latent_features": torch.from_numpy(latent).float().to(data.x.device)}
