"""GPS, GRIT and their mixtures with DGTAT, built from configs."""

from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat import InputError
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.schema import MODELS
from graphgps_dgtat.nn.gps.branches import LOCAL_MODELS
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.memory import check_memory

GPS, GRIT, WEB = "configs/gps/zinc.yaml", "configs/grit/zinc.yaml", "configs/gps/texas.yaml"
SMALL = "gt.layers 2 gt.dim_hidden 16 posenc_RWSE.dim_pe 4 gt.attn_dropout 0"
LAP = "posenc_LapPE.enable true posenc_LapPE.model DeepSet posenc_LapPE.layers 2"
ATOMS = "dataset.edge_encoder_name Bond dataset.node_encoder_name Atom"
PEPTIDES = "gt.layers 4 gt.dim_hidden 96 gt.n_heads 4 gnn.head graph"
PATTERN = "dataset.edge_encoder_name DummyEdge gnn.head inductive_node gnn.layers_post_mp 3"
GATED = "gt.layer_type CustomGatedGCN+Transformer"
MIXTURES = [
    "gt.layer_type GINE+DGTAT",
    "gt.layer_type DGTAT+Transformer",
    "gt.layer_type DGTAT",
    "gt.layer_type DGTAT+None dgtat.learnable false",
    "gt.layer_type CustomGatedGCN+DGTAT dgtat.coupling se_pe",
    "gt.layers 5 dgtat.layer_types [CustomGatedGCN+None,DGTAT+Performer,GAT+DGTAT,GCN+None,DGTAT]",
]
VARIANTS = [
    *[(GPS, f"gt.layer_type {local}+Transformer") for local in [*LOCAL_MODELS, "None"]],
    (GPS, "gt.layer_type GAT+Performer dataset.edge_encoder false"),
    (GPS, "gt.layer_type GINE+None gt.batch_norm false gt.layer_norm true gnn.layers_pre_mp 2"),
    (GPS, f"{LAP} posenc_LapPE.dim_pe 4 dataset.node_encoder_name TypeDictNode+LapPE+RWSE"),
    (GRIT, ""),
    (GRIT, "gt.attn.full_attn false posenc_RRWP.ksteps 3 gt.update_e false"),
    (GRIT, "dataset.edge_encoder false gt.attn.act elu gt.attn.edge_enhance false"),
    *[(GPS, mixture) for mixture in MIXTURES],
]


def molecules(columns=1, outputs=1):
    """Rings with a chord, and a graph of one node."""
    graphs = []
    for size in (9, 1, 14, 6):
        ring = torch.arange(size if size > 1 else 0)
        edges = torch.stack([ring, ring.roll(1)])
        edges = torch.cat([edges, edges.flip(0), torch.tensor([[0, 2], [2, 0]])[:, : size - 1]], 1)
        kinds = torch.randint(2, (edges.size(1), 3))
        x = torch.randint(2 if columns > 1 else 21, (size, columns))
        graphs.append(Data(x, edges, kinds if columns > 1 else kinds[:, 0], num_nodes=size))
    return Dataset("toy", graphs, "graph", "regression", outputs)


def web(width=12, outputs=5, nodes=20):
    graph = Data(torch.rand(nodes, width), torch.randint(nodes, (2, 2 * nodes)), num_nodes=nodes)
    return Dataset("web", [graph], "node", "multiclass", outputs)


def build(path, overrides, dataset):
    """The model, and the graphs with its encodings."""
    cfg = load_config(path, overrides.split())
    spec, graphs = MODELS[cfg.model.type], dataset.graphs
    model = spec.build(cfg, dataset)
    for encoding in spec.encodings(cfg):
        graphs = [encoding(graph) for graph in graphs]
    return model, graphs


@pytest.mark.parametrize(
    ("path", "overrides", "dataset", "counts"),
    [
        (GPS, "", molecules(), (423_717, 419_200, 2_625)),
        (
            GPS,
            f"{LAP} posenc_LapPE.dim_pe 8 dataset.node_encoder_name TypeDictNode+LapPE",
            molecules(),
            (423_833, 419_200, 2_625),
        ),
        (
            GPS,
            f"{LAP} posenc_LapPE.dim_pe 4 posenc_RWSE.dim_pe 24 "
            "dataset.node_encoder_name TypeDictNode+LapPE+RWSE",
            molecules(),
            (423_693,),
        ),
        (WEB, "", web(1703), (177_377, 74_752, 325)),
        (WEB, "", web(932), (131_117, 74_752, 325)),
        (GPS, f"{LAP} {PEPTIDES} {GATED} {ATOMS}+LapPE", molecules(9, 10), (504_442, 487_680, 970)),
        (
            GPS,
            f"{GATED} {ATOMS}+RWSE posenc_RWSE.dim_pe 16 posenc_RWSE.kernel.times_func range(1,17)",
            molecules(9),
            (558_673,),
        ),
        (
            GPS,
            f"{LAP} {PATTERN} {GATED} gt.layers 6 dataset.node_encoder_name LapPE",
            web(3, 1),
            (337_201,),
        ),
        (GRIT, "", molecules(), (473_473, 466_560, 2_625)),
        (
            GRIT,
            f"{PEPTIDES} {ATOMS} posenc_RRWP.ksteps 17",
            molecules(9, 10),
            (443_434, 421_248, 970),
        ),
        (GRIT, f"{PATTERN} dataset.node_encoder_name LinearNode", web(3, 1), (477_953,)),
        (GPS, "gt.layer_type GINE+None", molecules(), (257_317,)),
        (GPS, "gt.layer_type None+Transformer", molecules(), (340_517,)),
        (GPS, "gt.layer_type GINE+Performer", molecules(), (913_317,)),
        (GPS, "gt.layer_type GCN+Transformer", molecules(), (382_117,)),
        (GPS, "gt.layer_type GAT+Transformer", molecules(), (424_997,)),
        (GPS, "gt.layer_type GENConv+Transformer", molecules(), (506_917,)),
        (GPS, GATED, molecules(), (551_077,)),
        (GPS, "gt.layer_type PNA+Transformer", molecules(), (711_717,)),
    ],
    ids=lambda value: str(value[0]) if isinstance(value, tuple) else "",
)
def test_parameter_counts_are_upstreams(path, overrides, dataset, counts):
    """Of the whole model and, where they are known, of its layers and its head."""
    model, _ = build(path, overrides, dataset)
    parts = (model, model.layers, model.post_mp)[: len(counts)]
    assert tuple(sum(p.numel() for p in part.parameters()) for part in parts) == counts


@pytest.mark.parametrize(
    ("path", "overrides", "dataset", "names"),
    [
        (
            GPS,
            "gnn.layers_pre_mp 1 dataset.node_encoder_bn true",
            molecules(),
            """encoder.node_encoder.encoder1.encoder.weight encoder.edge_encoder.encoder.weight
            encoder.node_encoder.encoder2.raw_norm.running_mean encoder.node_encoder_bn.bn.weight
            pre_mp.Layer_0.layer.model.weight pre_mp.Layer_0.post_layer.0.bias
            layers.1.local_model.nn.2.weight layers.1.self_attn.in_proj_weight layers.1.norm2.bias
            layers.1.norm1_local.bias layers.1.norm1_attn.bias layers.1.ff_linear2.bias
            post_mp.FC_layers.2.bias""",
        ),
        (
            WEB,
            "gnn.layers_post_mp 2 gt.layer_type GCN+Performer",
            web(),
            """encoder.node_encoder.linear_x.weight encoder.node_encoder.linear_A.weight
            encoder.node_encoder.pe_encoder.1.weight layers.0.self_attn.to_out.bias
            layers.0.self_attn.fast_attention.projection_matrix
            post_mp.layer_post_mp.model.0.Layer_0.layer.model.bias
            post_mp.layer_post_mp.model.1.model.bias""",
        ),
        (
            GRIT,
            ATOMS,
            molecules(9),
            """encoder.node_encoder.atom_embedding_list.8.weight rrwp_abs_encoder.fc.weight
            encoder.edge_encoder.bond_embedding_list.2.weight rrwp_rel_encoder.padding
            layers.1.attention.VeRow layers.1.O_e.bias layers.1.batch_norm1_e.running_var""",
        ),
    ],
    ids=["GPS", "GPS on nodes", "GRIT"],
)
def test_names_are_those_of_upstreams_checkpoints(path, overrides, dataset, names):
    model, _ = build(path, f"{SMALL} {overrides}", dataset)
    assert not set(names.split()) - set(model.state_dict())


@pytest.mark.parametrize(("path", "overrides"), VARIANTS)
def test_variants_learn_and_keep_the_graphs_of_a_batch_apart(path, overrides):
    model, graphs = build(path, f"{SMALL} gnn.head graph {overrides}", molecules())
    batch, targets = Batch.from_data_list(graphs), torch.randn(4, 1)
    before = batch.clone()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    for _ in range(3):  # some of DGTAT's weights start at zero, and hide others at first
        optimizer.zero_grad()
        (model(batch) - targets).square().mean().backward()
        optimizer.step()
    for name, weight in model.named_parameters():
        assert (weight.grad is not None) == weight.requires_grad, name
        assert weight.isfinite().all(), name
        if ".dgtat." in name:
            assert weight.grad.any(), name
    assert all(torch.equal(batch[key], before[key]) for key in ("x", "edge_index", "edge_attr"))
    model.eval()
    alone = torch.cat([model(graph) for graph in graphs])
    torch.testing.assert_close(model(batch), alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("path", [WEB, "configs/grit/cora.yaml"])
@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_sparse_features_give_the_same_predictions(path):
    model, (graph,) = build(path, "", web())
    dense = model.eval()(graph)
    graph.x = graph.x.to_sparse_csr()
    assert dense.shape == (20, 5)
    torch.testing.assert_close(model(graph), dense)


@pytest.mark.parametrize("width", [4, 16])
def test_a_positional_encoder_serves_a_graph_without_features(width):
    model, (graph,) = build(WEB, f"gt.dim_hidden 16 posenc_LapPE.dim_pe {width}", web(0))
    assert model(graph).std(0).min() > 0


def test_own_data_needs_no_encoder_keys():
    dataset = replace(web(), schema={"version": 1})
    dataset.graphs[0].edge_attr = torch.rand(40, 3)
    model, (graph,) = build(WEB, "dataset.node_encoder false gt.layer_type GINE+DGTAT", dataset)
    before = model.eval()(graph)
    graph.edge_attr = graph.edge_attr + 1
    assert not torch.allclose(model(graph), before)


@pytest.mark.parametrize("mixture", MIXTURES[:3])
def test_mixing_freezes_nothing(mixture):
    model, _ = build(GPS, f"{SMALL} {mixture}", molecules())
    assert all(weight.requires_grad for weight in model.parameters())


def test_dgtat_reaches_beyond_its_neighbours_only_in_the_global_slot():
    line = torch.stack([torch.arange(9), torch.arange(1, 10)])
    graph = Data(torch.rand(10, 3), torch.cat([line, line.flip(0)], 1), num_nodes=10)
    reached = {}
    for kind in ("DGTAT+None", "DGTAT"):
        overrides = f"gt.layers 1 gt.layer_type {kind}"
        model, (encoded,) = build(WEB, overrides, replace(web(), graphs=[graph]))
        torch.nn.init.normal_(model.layers[0].ff_linear2.weight)
        encoded.x = graph.x.clone().requires_grad_()
        model.eval()(encoded)[0].sum().backward()
        reached[kind] = encoded.x.grad.any(1).nonzero()[:, 0].tolist()
    assert reached["DGTAT+None"] == [0, 1]
    assert len(reached["DGTAT"]) >= 2 + 3


def test_state_passes_other_layers_unchanged():
    types = "[DGTAT,CustomGatedGCN+Transformer,DGTAT+None,GINE+DGTAT]"
    model, graphs = build(GPS, f"{SMALL} gt.layers 4 dgtat.layer_types {types}", molecules())
    seen = []
    for layer in model.layers:
        layer.register_forward_hook(lambda _, given, result: seen.append((given, result)))
    model(Batch.from_data_list(graphs))
    (_, first), (_, gated), (into_local, local), (into_last, _) = seen
    assert into_local[3] is first[2]
    assert first[2].virtual is not None and into_last[3].virtual is first[2].virtual
    assert local[2].edge is not first[2].edge and into_last[3].edge is local[2].edge
    assert gated[1] is not first[1] and into_last[1] is gated[1]


@pytest.mark.parametrize(
    ("path", "overrides", "message"),
    [
        (GPS, "gnn.dim_inner 32", "gt.dim_hidden 64 and gnn.dim_inner 32"),
        (GPS, "gt.n_heads 5", "gt.n_heads 5 must divide"),
        (GRIT, "gt.n_heads 5", "gt.n_heads 5 must divide"),
        (GPS, "gt.layer_norm true", "both on"),
        (GPS, "gt.layer_type GINE+Linformer", r"gt.layer_type GINE\+Linformer is not supported"),
        (GPS, "gt.layer_type GINE", r"Local\+Global"),
        (GPS, "gt.layer_type None+None", "two different slots"),
        (GPS, "gt.layer_type DGTAT+DGTAT", "For DGTAT alone"),
        (GPS, "dgtat.layer_types [DGTAT,DGTAT]", "set gt.layers 2"),
        (GPS, "gt.layers 2 gt.dim_hidden 256 dgtat.layer_types [PNA+None,GINE+None]", "128 wide"),
        (GPS, "gnn.head infer_links", "gnn.head infer_links is not supported"),
        (GPS, "dataset.node_encoder_name Atom+HKfullPE", r"Atom\+HKfullPE is not supported"),
        (GPS, "dataset.edge_encoder_name RWSEEdge", "RWSEEdge is not supported"),
        (GPS, "posenc_RWSE.enable false", "set posenc_RWSE.enable True"),
        (GPS, "posenc_RWSE.dim_pe 64", "no room"),
        (GPS, "posenc_RWSE.model DeepSet", "use Linear, MLP"),
        (GPS, "posenc_RWSE.kernel.times_func print(1)", "no usable walk lengths"),
        (GPS, "posenc_RWSE.kernel.times_func range(5,1)", "no usable walk lengths"),
        (WEB, "posenc_LapPE.model Transformer posenc_LapPE.n_heads 3", "n_heads 3"),
        (GRIT, "gt.layer_type DGTAT", "set model.type GPSModel"),
        (GRIT, "posenc_RRWP.enable false", "set posenc_RRWP.enable True"),
    ],
)
def test_a_bad_config_is_refused_without_data(path, overrides, message):
    with pytest.raises(InputError, match=message):
        load_config(path, overrides.split())


@pytest.mark.parametrize(
    ("path", "overrides", "dataset", "message"),
    [
        (WEB, "gt.layer_type GINE+DGTAT", web(), "edge_encoder True, with .* DummyEdge"),
        (WEB, "dataset.edge_encoder true", web(), "Bond needs edge features"),
        (WEB, "dataset.node_encoder false", web(), "12 node features, but gt.dim_hidden is 64"),
        (WEB, "dataset.node_encoder_name Atom", web(), "Use LinearNode"),
        (WEB, "gnn.head san_graph", web(), "Set it to node or inductive_node"),
        (WEB, "posenc_LapPE.dim_pe 64", web(), "no room"),
        (GPS, "dataset.node_encoder false", molecules(), "are category ids"),
        (GPS, "dataset.edge_encoder_num_types 1", molecules(), "Set it to at least 2"),
        (GRIT, "dataset.node_encoder_name Atom", molecules(), "use TypeDictNode"),
    ],
)
def test_a_config_that_does_not_fit_the_data_is_refused(path, overrides, dataset, message):
    with pytest.raises(InputError, match=message):
        build(path, overrides, dataset)


def test_other_models_refuse_gps_positional_encoders():
    cfg = load_config(GPS)
    with pytest.raises(InputError, match=r"TypeDictNode\+RWSE is not supported"):
        inputs.node_encoder(cfg, molecules(), 8)


@pytest.mark.parametrize(
    ("path", "dense", "cure"),
    [
        (WEB, "gt.attn_dropout 0.5", "gt.attn_dropout 0"),
        ("configs/grit/cora.yaml", "gt.attn.full_attn true", "gt.attn.full_attn false"),
    ],
)
def test_a_dense_model_on_a_large_graph_is_refused_with_the_cure(path, dense, cure, monkeypatch):
    monkeypatch.setattr("graphgps_dgtat.runner.machine.memory", lambda device: 8e9)
    dataset = web(nodes=50_000)
    check_memory(load_config(path, ["accelerator", "cpu"]), dataset)
    with pytest.raises(InputError, match=cure):
        check_memory(load_config(path, ["accelerator", "cpu", *dense.split()]), dataset)
