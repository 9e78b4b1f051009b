"""The modules that are registered with GraphGym, and their config keys."""

import warnings

import torch_geometric  # first, so that the warning filters it sets outlive the block

# This sets off the registration, before any module that it needs is half loaded.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "To use GraphGym, install 'pytorch_lightning'")
    import torch_geometric.graphgym  # noqa: F401
