"""``model.type: dgtat`` from its config keys."""

from pathlib import Path

import pytest
import torch

from graphgps_dgtat import InputError, Sizes, register_sampler
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.ops.topk.samplers import Indexed
from graphgps_dgtat.ops.topk.ties import TiesTogether
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config

CONFIGS = Path(__file__).parents[2] / "configs" / "dgtat"


def built(*overrides):
    cfg = load_config(CONFIGS / "demo.yaml", overrides)
    dataset = datasets.load_dataset(cfg)
    return pipeline.build_model(cfg, dataset).eval(), pipeline.model_inputs(cfg, dataset).graphs[0]


@pytest.mark.parametrize(("sampling", "low", "high"), [(True, 0.85, 1), (False, 0, 0.45)])
def test_only_the_sampler_finds_a_label_on_a_distant_twin(tmp_path, sampling, low, high):
    overrides = ["out_dir", str(tmp_path), "dgtat.sampling", sampling]
    [record] = read_records(pipeline.train_from_file(CONFIGS / "distant-twins.yaml", overrides))
    assert low <= record["scores"]["test"]["accuracy"] <= high  # chance is 0.25


def test_k_sets_every_size_and_each_has_its_own_key():
    sizes = "dgtat.k", 4, "dgtat.walk_length", 6, "dgtat.num_samples", 2
    model, data = built(*sizes, "dgtat.ties", "id")  # which takes exactly so many
    model(data)
    attention = model.layers[0].attention
    assert attention.sizes == Sizes(4, 6, 4, 2, 4)
    assert attention.trace.counts[1:] == (600 * 2, 600 * 4)
    assert (data.dgtat_lap.size(1), data.dgtat_rwse.size(1)) == (4, 6)


@pytest.mark.parametrize(
    "change",
    [
        *((f"dgtat.{name}", False) for name in ("structure", "position", "sampling", "learnable")),
        ("dgtat.virtual_nodes", False),
        ("dgtat.coupling", "se_pe"),
        ("dgtat.structure_score", "distance"),
        ("dgtat.normalization", "linear"),
        ("dgtat.offset", 1),
        ("dgtat.max_near", 4),
        ("dgtat.attention_width", 5),
        ("dgtat.block.scaling", "symmetric"),
        ("dgtat.block.diffusion", 2),
        ("dgtat.block.input_norm", True),
        ("dgtat.block.output_norm", True),
        ("dgtat.edge_values", True),
        ("dgtat.walk_roots", True),
    ],
    ids=lambda change: change[0],
)
def test_a_key_changes_the_output(change):
    outputs = []
    for overrides in ((), (), change):
        torch.manual_seed(0)
        model, data = built(*overrides)
        outputs.append(model(data))
    assert torch.equal(outputs[0], outputs[1])
    assert not torch.equal(outputs[0], outputs[2])


def test_the_budget_reaches_the_indexed_sampler():
    model, _ = built("dgtat.sampler", "indexed", "dgtat.sampler_budget", 7)
    assert model.layers[0].attention.options.sampler == TiesTogether(Indexed(budget=7))


def test_a_users_sampler_is_chosen_by_name(registries):
    with pytest.raises(InputError, match=r"first is not.*auto, exact, indexed.*--plugin"):
        built("dgtat.sampler", "first")

    @register_sampler("first")
    def first(affinity, topology, count):
        return topology.ptr[topology.batch, None] + torch.arange(count)

    model, data = built("dgtat.sampler", "first")
    model(data)
    assert model.layers[1].attention.diagnostics()["distinct_targets"] == 3
    with pytest.raises(KeyError, match="already registered"):
        register_sampler("exact")(first)
