"""The smoothness of a trained model's last layer."""

from copy import copy
from pathlib import Path

import torch
from torch import Tensor

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.readout import LayerReadout
from graphgps_dgtat.ops.graph.smoothness import smoothness
from graphgps_dgtat.runner import machine, pipeline
from graphgps_dgtat.runner.saved import open_run


def smoothness_of_run(folder: Path) -> float:
    """Of the node states that leave the last layer, with the run's best weights."""
    run = open_run(folder)
    dataset = run.dataset()
    model = run.model(dataset)
    readouts = [module for module in model.modules() if isinstance(module, LayerReadout)]
    if not readouts or not dataset.transductive or run.cfg.train.sampler != "full_batch":
        raise InputError(
            "Smoothness is measured on one graph, trained whole, for DGTAT and the models that "
            "share its block. Change the row, or remove measure."
        )
    states: list[Tensor] = []
    readouts[0].register_forward_pre_hook(lambda _, inputs: states.extend(inputs[0]))
    graph = copy(pipeline.model_inputs(run.cfg, dataset).graphs[0])
    with torch.no_grad():
        model(graph.to(machine.choose_device(run.cfg)))
    return smoothness(states[-1])
