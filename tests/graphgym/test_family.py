"""GraphGPS's other models, custom_gnn and SAT, with each encoder and head, built from configs."""

from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat import InputError
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym.dialect import dialect, resolve_dialect
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.graphgym.schema import defaults
from graphgps_dgtat.nn.gps.custom_gnn import GNN_PLUS_LAYERS, LRGB_LAYERS
from graphgps_dgtat.runner.config import dump_config, load_config
from graphgps_dgtat.runner.memory import check_memory

GPS, SAN, SAT = (f"configs/{name}/zinc.yaml" for name in ("gps", "san", "sat"))
NODE, EDGE = "dataset.node_encoder_name", "dataset.edge_encoder_name"
SMALL = (
    "gt.layers 2 gnn.layers_mp 2 graphormer.num_layers 2 gt.dim_hidden 16 graphormer.embed_dim 16 "
    "posenc_RWSE.dim_pe 4 posenc_SignNet.phi_hidden_dim 8 posenc_SignNet.layers 3"
)
CUSTOM = "model.type custom_gnn gnn.residual true gnn.layer_type"
GNN = "model.type gnn gnn.layer_type"
TOKEN = "model.graph_pooling graph_token"


def encoder(name, **keys):
    """The overrides that turn a positional encoder on."""
    pairs = (f"posenc_{name}.{key.replace('__', '.')} {value}" for key, value in keys.items())
    return f"posenc_{name}.enable true {' '.join(pairs)}"


LAP = encoder("LapPE", model="DeepSet", layers=2)
SIGN = encoder("SignNet", model="DeepSet", dim_pe=8, layers=8, post_layers=3)
HEAT = encoder("HKdiagSE", model="MLP", dim_pe=4, kernel__times="[0.5,1,4]")
FIELD = encoder("ElstaticSE", model="Linear", dim_pe=4)
STABLE = f"{NODE} TypeDictNode+EquivStableLapPE {encoder('EquivStableLapPE', eigen__max_freqs=8)}"
BIAS = encoder("GraphormerBias", num_spatial_types=20, num_in_degrees=64, num_out_degrees=64)
BIAS += f" {NODE} TypeDictNode+GraphormerBias"
GRAPHORMER = f"model.type Graphormer {BIAS} {TOKEN} gnn.head graphormer_graph"
WALKS = f"{NODE} TypeDictNode+GraphormerBias+RWSE graphormer.use_graph_token false"


def toy(kind="zinc", level="graph", outputs=1):
    """Rings with a chord, and a graph of one node, with the features of that kind of data."""
    ids = {"zinc": (21, 1, 4, 1), "ogb": (2, 9, 2, 3), "code": (30, 3, 2, 2)}
    numbers = {"voc": (14, 2), "ppa": (1, 7), "pattern": (3, 0)}
    graphs = []
    for size in (9, 1, 20, 6):
        ring = torch.arange(size if size > 1 else 0)
        edges = torch.stack([ring, ring.roll(1)])
        edges = torch.cat([edges, edges.flip(0), torch.tensor([[0, 2], [2, 0]])[:, : size - 1]], 1)
        if kind in ids:
            x = torch.randint(ids[kind][0], (size, ids[kind][1]))
            e = torch.randint(ids[kind][2], (edges.size(1), ids[kind][3])).squeeze(1)
        else:
            x, e = torch.rand(size, numbers[kind][0]), torch.rand(edges.size(1), numbers[kind][1])
        graphs.append(
            Data(x, edges, None if kind == "pattern" else e, torch.ones(1), num_nodes=size)
        )
    task = "sequence" if kind == "code" else "link" if level == "edge" else "regression"
    return Dataset("toy", graphs, level, task, outputs)


def config(path, overrides):
    """Another model on GPS's config must first lose its layer type."""
    return load_config(
        path, f"{'gt.layer_type null' * ('model.type' in overrides)} {overrides}".split()
    )


def build(path, overrides, dataset):
    cfg = config(path, overrides)
    return model_spec(cfg).make(cfg, dataset), model_spec(cfg).encodings(cfg)


def custom(layer, width, layers, head, post_layers=1):
    sizes = f"gnn.dim_inner {width} gnn.layers_mp {layers} gnn.layers_post_mp {post_layers}"
    return f"{CUSTOM} {layer} {sizes} gnn.head {head}"


def only(name, **keys):
    return f"{NODE} TypeDictNode+{name} {encoder(name, **keys)}"


ATOMS, CODE = f"{EDGE} Bond {NODE} Atom", f"{NODE} ASTNode {EDGE} ASTEdge"
PPA = f"{NODE} PPANode {EDGE} PPAEdge"
LARGE = "gnn.dim_inner 80 graphormer.num_layers 12 graphormer.num_heads 8"
PEPTIDES, CONTACTS = toy("ogb", outputs=10), toy("ogb", "edge")
SYNTAX, PROTEINS = toy("code", outputs=5002), toy("ppa", outputs=37)
#: Each is the count of upstream's own code for the same settings.
COUNTS = [
    (SAN, "", toy(), 454_753),
    (SAN, "gt.layer_type SAN2Layer", toy(), 454_763),
    ("configs/bigbird/zinc.yaml", "", toy(), 195_625),
    (SAT, "dgtat.sat.subgraphs false", toy(), 524_641),
    (SAT, "", toy(), 499_681 - 6 * 4_288),  # less a map and a norm that upstream never calls
    (GPS, f"{GRAPHORMER} {LARGE} dataset.edge_encoder false", toy(), 484_689),
    (GPS, f"{BIAS} {TOKEN} gt.layer_type GINE+BiasedTransformer", toy(), 432_553),
    (GPS, f"{BIAS} {WALKS} gt.layer_type GINE+BiasedTransformer", toy(), 428_745),
    (GPS, STABLE, toy(), 426_379),
    (
        GPS,
        only("SignNet", model="DeepSet", dim_pe=28, layers=8, post_layers=3, phi_out_dim=64),
        toy(),
        497_933,
    ),
    (
        GPS,
        only("SignNet", model="MLP", dim_pe=8, layers=8, post_layers=2, eigen__max_freqs=8),
        toy(),
        486_957,
    ),
    (
        GPS,
        only("HKdiagSE", model="MLP", kernel__times="[0.5,1,4]", raw_norm_type="BatchNorm"),
        toy(),
        425_143,
    ),
    (GPS, only("ElstaticSE", model="Linear", raw_norm_type="BatchNorm"), toy(), 423_621),
    (GPS, f"{custom('gineconv', 208, 5, 'graph')} {ATOMS}", PEPTIDES, 475_706),
    (GPS, f"{custom('gatedgcnconv', 138, 5, 'inductive_edge')} {ATOMS}", CONTACTS, 527_298),
    (GPS, f"{custom('gcnconv', 235, 6, 'mlp_graph', 3)} {ATOMS}+RWSE", PEPTIDES, 485_741),
    (
        GPS,
        f"{custom('gatedgcn', 70, 9, 'san_graph')} dataset.node_encoder_num_types 21",
        toy(),
        413_355,
    ),
    (
        GPS,
        f"{custom('gatedgcn', 512, 5, 'ogb_code_graph')} {CODE}",
        SYNTAX,
        29_865_906,
    ),
    (GPS, f"{custom('gatedgcn', 512, 4, 'graph', 2)} {PPA} gnn.ffn false", PROTEINS, 5_547_557),
]


@pytest.mark.parametrize(("path", "overrides", "dataset", "count"), COUNTS)
def test_parameter_counts_are_upstreams(path, overrides, dataset, count):
    model, _ = build(path, overrides, dataset)
    assert sum(weight.numel() for weight in model.parameters()) == count


@pytest.mark.parametrize(
    ("overrides", "names"),
    [
        ("model.type SANTransformer", "trf_layers.1.attention.fake_edge_emb.weight"),
        ("model.type BigBird", "trf.encoder.layers.1.attention.self.query.weight"),
        ("gt.layer_type GINE+BigBird", "layers.1.self_attn.encoder.layers.0.output.LayerNorm.bias"),
        (GRAPHORMER, "encoder.node_encoder.encoder2.0.edge_dis_encoder.weight post_mp.ln.bias"),
        (f"{CUSTOM} gatedgcn", "gnn_layers.0.ff_linear1.bias encoder.edge_encoder.encoder2.bias"),
        (
            f"{CUSTOM} gineconv gnn.head mlp_graph dgtat.dialect LRGB",
            "gnn_layers.0.model.nn.3.bias post_mp.mlp.1.bias",
        ),
        (
            f"{GNN} gineconv",
            "model.encoder.node_encoder.encoder2.pe_encoder.bias model.post_mp.FC_layers.0.bias",
        ),
    ],
)
def test_checkpoints_have_upstreams_names(overrides, names):
    model, other = (build(GPS, f"{SMALL} {overrides}", toy())[0] for _ in "ab")
    assert not set(names.split()) - set(model.state_dict())
    other.load_state_dict(model.state_dict())
    torch.testing.assert_close(list(other.parameters()), list(model.parameters()))


def test_lrgbs_name_for_the_global_norm_loads():
    model, _ = build(GPS, SMALL, toy())
    state = {k.replace("norm1_attn", "norm1_global"): v + 1 for k, v in model.state_dict().items()}
    model.load_state_dict(state)
    assert model.layers[1].norm1_attn.weight.eq(2).all()


@pytest.mark.parametrize(
    ("path", "overrides", "dataset"),
    [
        (SAN, "posenc_LapPE.model DeepSet", toy()),
        (SAN, "posenc_LapPE.model DeepSet gt.layer_type SAN2Layer", toy()),
        (GPS, "model.type SANTransformer gt.layer_type SAN2Layer gt.full_graph false", toy()),
        (GPS, "model.type BigBird", toy()),
        (SAT, "", toy()),
        (SAT, "dgtat.sat.subgraphs false dgtat.sat.gnn graphsage", toy(level="node")),
        (GPS, GRAPHORMER, toy()),
        (GPS, f"{GRAPHORMER} posenc_GraphormerBias.node_degrees_only true", toy()),
        (GPS, f"{GRAPHORMER} {NODE} LinearNode+GraphormerBias {EDGE} DummyEdge", toy("pattern")),
        (GPS, "gt.layer_type GINE+BigBird", toy()),
        (GPS, f"{BIAS} {WALKS} gt.layer_type GINE+BiasedTransformer", toy()),
        (GPS, f"{BIAS} {TOKEN} gt.layer_type GINE+BiasedTransformer", toy()),
        (GPS, f"{BIAS} {TOKEN} gt.layer_type GINE+DGTAT", toy()),
        (GPS, f"{STABLE} gt.layer_type GINE+Transformer", toy()),
        (GPS, f"{STABLE} gt.layer_type CustomGatedGCN+DGTAT", toy()),
        (GPS, f"{STABLE} gt.layer_type GCN+None", toy()),
        (GPS, f"{NODE} TypeDictNode+SignNet+RWSE {SIGN}", toy()),
        (GPS, f"{NODE} TypeDictNode+HKdiagSE+ElstaticSE {HEAT} {FIELD}", toy()),
        *[
            (GPS, f"{CUSTOM} {layer}", toy())
            for layer in (
                *LRGB_LAYERS,
                *GNN_PLUS_LAYERS,
                "dgtat",
                "sageconv dataset.edge_encoder false",
            )
        ],
        (GPS, f"{CUSTOM} dgtat gnn.dim_inner 15 gnn.ffn true", toy()),
        (
            GPS,
            f"{CUSTOM} gine {NODE} COCONode+RWSE {EDGE} COCOEdge gnn.head node",
            toy("voc", "node"),
        ),
        (GPS, f"{CUSTOM} gine {NODE} LinearNode+RWSE {EDGE} DummyEdge", toy("pattern")),
        (
            GPS,
            f"{CUSTOM} gineconv {PPA} gnn.head mlp_graph_zinc",
            toy("ppa"),
        ),
        (GPS, f"{CODE} gnn.head ogb_code_graph", toy("code", outputs=7)),
        (GPS, f"{CODE} gnn.head ogb_code_graph dgtat.stack.encodings [rwse,rrwp]", toy("code")),
        (GPS, "gnn.head inductive_edge", toy(level="edge")),
        (GPS, f"{GNN} gineconv {NODE} TypeDictNode+SignNet {SIGN}", toy()),
        (GPS, f"{GNN} gineconv {BIAS} gnn.head mlp_graph", toy()),
    ],
)
def test_each_learns_and_keeps_the_graphs_of_a_batch_apart(path, overrides, dataset):
    head = "gnn.head graph" * (path != SAT)  # at this width, san_graph's ReLUs can all be off
    model, encodings = build(path, f"{head} {overrides} {SMALL}", dataset)
    graphs = dataset.graphs
    for encoding in encodings:
        graphs = [encoding(graph) for graph in graphs]
    batch = Batch.from_data_list(graphs)
    before = batch.clone()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    (model(batch) - 1).square().mean().backward()
    optimizer.step()
    for name, weight in model.named_parameters():
        assert (weight.grad is not None) == weight.requires_grad, name
        assert weight.grad is None or weight.grad.isfinite().all(), name
    assert all(torch.equal(batch[key], before[key]) for key in ("x", "edge_index", "batch"))
    model.eval()
    alone = torch.cat([model(graph) for graph in graphs])
    torch.testing.assert_close(model(batch), alone, atol=1e-5, rtol=1e-4)
    assert len(alone) == (4 if dataset.level == "graph" else batch.num_nodes)
    assert not torch.equal(alone[0], alone[-1])


VOC = (
    "dataset.format PyG-VOCSuperpixels dataset.name edge_wt_region_boundary "
    "dataset.task_type classification model.loss_fun cross_entropy"
)


@pytest.mark.parametrize(
    ("overrides", "project"),
    [
        (f"{CUSTOM} gineconv", "GraphGPS"),
        (f"{CUSTOM} gineconv gnn.ffn true", "GraphGPS"),
        (f"{CUSTOM} gineconv gnn.act gelu dgtat.dialect LRGB", "LRGB"),
        (f"{CUSTOM} gineconv gnn.act gelu dgtat.dialect GraphGPS", "GraphGPS"),
        (f"{CUSTOM} gine gnn.act gelu", "GNNPlus"),
        (f"{CUSTOM} gcnconv", "LRGB"),
        ("gnn.act gelu", "GraphGPS"),
        (f"{VOC} dgtat.dialect LRGB", "LRGB"),
    ],
)
def test_a_file_is_read_as_its_project_reads_it(overrides, project):
    overrides += f" {NODE} VOCNode {EDGE} VOCEdge"
    assert dialect(config(GPS, overrides)) == project
    model, _ = build(GPS, f"{SMALL} {overrides}", toy("voc"))
    assert ("encoder.node_encoder.node_x_mean" in model.state_dict()) == (project != "GraphGPS")


SUPERPIXELS = {
    "model.type": "GPSModel",
    "dataset.format": "PyG-VOCSuperpixels",
    "dataset.node_encoder": True,
    "dataset.node_encoder_name": "VOCNode+LapPE",
}
GELU, RELU = {"gnn.act": "gelu"}, {"gnn.act": "relu"}


def custom(layer):
    return {"model.type": "custom_gnn", "gnn.layer_type": layer}


@pytest.mark.parametrize(
    ("written", "overrides", "project"),
    [
        (custom("gineconv"), GELU, "GraphGPS"),
        (custom("gineconv"), {"gnn.head": "mlp_graph"}, "GraphGPS"),
        (custom("gineconv") | GELU, RELU, "LRGB"),
        (custom("gcnconv"), custom("gineconv"), "LRGB"),
        (custom("gineconv") | GELU, custom("gine"), "GNNPlus"),
        (custom("gine"), custom("dgtat"), "GNNPlus"),
        (custom("gine") | GELU, custom("gatedgcnconv"), "GraphGPS"),
        (custom("dgtat") | {"gnn.ffn": False}, {}, "GNNPlus"),
        (custom("gine"), {"dgtat.dialect": "LRGB"}, "LRGB"),
        (SUPERPIXELS, GELU, "GraphGPS"),
        (SUPERPIXELS | GELU, RELU, "LRGB"),
        (SUPERPIXELS | custom("gcnconv"), {"model.type": "GPSModel"}, "LRGB"),
        ({}, custom("gcn"), "GNNPlus"),
        ({}, GELU, "auto"),
    ],
)
def test_the_dialect_is_that_of_the_file_as_written(written, overrides, project):
    written = defaults() | written
    assert resolve_dialect(written, written | overrides) == project


def test_overriding_the_activation_keeps_the_files_layers_also_in_the_saved_config(tmp_path):
    path = tmp_path / "upstream.yaml"
    path.write_text("model: {type: custom_gnn}\ngnn: {layer_type: gineconv}")
    cfg = load_config(path, ["gnn.act", "gelu"])
    path.write_text(dump_config(cfg))
    assert cfg.dgtat.dialect == load_config(path).dgtat.dialect == "GraphGPS"


def test_grits_other_name_for_its_walks():
    overrides = "posenc_RRWP.enable false posenc_RWPSE.enable true posenc_RWPSE.ksteps 5"
    assert build("configs/grit/zinc.yaml", f"{SMALL} {overrides}", toy())[0].walk_steps == 5


@pytest.mark.parametrize(
    ("path", "overrides", "message"),
    [
        (GPS, "gt.layer_type GINE+BiasedTransformer", r"add \+GraphormerBias"),
        (GPS, f"{BIAS} gt.layer_type GINE+BiasedTransformer gt.n_heads 8", "Make them equal"),
        (GPS, f"{BIAS} {NODE} TypeDictNode+GraphormerBias+RWSE", "no row for the graph token"),
        (GPS, f"{BIAS} posenc_GraphormerBias.num_in_degrees null", "set .*num_in_degrees"),
        (GPS, TOKEN, "needs the token"),
        (GPS, f"{SIGN} {LAP} {NODE} TypeDictNode+LapPE+SignNet", "keep one"),
        (GPS, f"{SIGN} {NODE} SignNet posenc_SignNet.post_layers 0", "needs a layer"),
        (GPS, f"{NODE} TypeDictNode+RWSE+RWSE", "is not supported"),
        (GPS, "gt.layer_type GINE+BigBird gt.bigbird.attention_type original_full", "block_sparse"),
        (GPS, GRAPHORMER, "graphormer.embed_dim 80 and gnn.dim_inner 64"),
        (
            GPS,
            f"{CUSTOM} gine gt.layer_type GINE+Transformer",
            r"gt.layer_type GINE\+Transformer does not work",
        ),
        (SAN, f"{CUSTOM} gatedcgn", "Did you mean gatedgcn"),
        (SAN, "gt.layer_type DGTAT", "set model.type GPSModel"),
        (SAT, "gt.dim_hidden 18 gt.n_heads 2", "multiple of 4"),
        ("configs/grit/zinc.yaml", BIAS, "has no graph token"),
    ],
)
def test_a_bad_config_is_refused_without_data(path, overrides, message):
    with pytest.raises(InputError, match=message):
        config(path, overrides)


@pytest.mark.parametrize(
    ("overrides", "dataset", "message"),
    [
        ("dataset.edge_encoder false", toy(), "SANTransformer needs edge features"),
        (f"{CUSTOM} gine dataset.edge_encoder false", toy(), "gine needs edge features"),
        (f"{BIAS} gnn.head node", toy(level="node"), "use_graph_token False"),
        (f"{BIAS} {ATOMS}+GraphormerBias", toy("ogb"), "reads distances only"),
        (f"{BIAS} {NODE} GraphormerBias", toy(), r"LinearNode\+GraphormerBias"),
        (CODE, toy(), "features of ogbg-code2"),
        (CODE, toy("code"), "ogb_code_graph is the head"),
        (f"{NODE} COCONode", toy("pattern"), "standardises 14"),
    ],
)
def test_a_config_that_does_not_fit_the_data_is_refused(overrides, dataset, message):
    with pytest.raises(InputError, match=message):
        build(SAN, overrides, dataset)


@pytest.mark.parametrize(
    ("path", "dense", "sparse"),
    [
        (SAN, "posenc_LapPE.model DeepSet", "gt.full_graph false"),
        (SAN, "gt.full_graph false", "posenc_LapPE.model DeepSet"),
        (GPS, f"{GRAPHORMER} gnn.dim_inner 80", "posenc_GraphormerBias.node_degrees_only true"),
        (GPS, f"{BIAS} gt.layer_type GINE+BiasedTransformer", "gt.layer_type GINE+BigBird"),
        (SAT, "", "gt.dropout 0"),
    ],
)
def test_scores_of_all_pairs_count_against_memory(path, dense, sparse, monkeypatch):
    monkeypatch.setattr("graphgps_dgtat.runner.machine.memory", lambda device: 8e9)
    graph = Data(torch.zeros(20_000, 1), torch.zeros(2, 9, dtype=torch.long), num_nodes=20_000)
    dataset = replace(toy(), graphs=[graph])
    check_memory(config(path, f"accelerator cpu {dense} {sparse}"), dataset)
    with pytest.raises(InputError, match="GB of memory"):
        check_memory(config(path, f"accelerator cpu {dense}"), dataset)
