from graphgps_dgtat.results.bench import bench_markdown


def record(bench, cells, **settings):
    origin = {
        "bench": bench,
        "command": f"dgtat bench {bench}",
        "versions": {"torch": "2"},
        "hardware": {"threads": 2, "cores": 2, "processor": "Chip", "system": "Linux"},
        "settings": {"single_graphs": {"gt.layers": 2}, "overrides": {"gt.layers": 4}, **settings},
    }
    return [run | origin for run in cells]


def cell(data, model, epochs, encodings, megabytes, **changes):
    return {
        **{"data": data, "model": model, "parameters": 1234, "graphs": 1, "edges": 5000},
        **{"epoch_seconds": epochs, "encoding_seconds": encodings},
        **{"epoch_factor": 1, "encoding_factor": 1},
        **{"bare_memory": 300e6, "peak_memory": (300 + megabytes) * 1e6},
        **changes,
    }


def rows(text):
    lines = [line for line in text.splitlines() if line.startswith("|")][2:]
    return [[word.strip() for word in line.split("|")[1:-1]] for line in lines]


def test_epochs_are_medians_scaled_and_set_against_dgtat_on_the_same_data():
    sample = {"graphs": 64, "epoch_factor": 100, "encoding_factor": 120}
    cells = [
        cell("cora", "gps", [0.3, 9.0, 0.2], [], 150),
        cell("cora", "dgtat", [0.1, 0.1, 0.5], [2.0], 50),
        {"data": "cora", "model": "grit", "not_run": "It needs 33 GB."},
        cell("zinc", "gps", [0.2], [0.1], 80, **sample),
    ]
    text = bench_markdown(record("epoch", cells))
    gps, dgtat, grit, alone = rows(text)
    assert gps[2:] == ["1,234", "0.300", "3.00", "0.200 to 9.00", "3", "", "150", "3.00"]
    assert (dgtat[4], dgtat[7]) == ("1.00", "2.00")
    assert grit[3] == "not run"
    assert alone[3:] == ["20.0", "", "20.0 to 20.0", "1", "12.0", "80.0", ""]
    for fact in "It needs 33 GB.", "on 64 training graphs", "`gt.layers 4`", "`dgtat bench epoch`":
        assert fact in text


def test_the_settings_of_single_graphs_are_not_stated_for_collections():
    zinc = [cell("zinc", "gps", [0.2], [0.1], 80, graphs=64)]
    assert "gt.layers" not in bench_markdown(record("epoch", zinc, overrides={}))
    assert "Overrides: `gt.layers 4`" in bench_markdown(record("epoch", zinc))


def test_growth_is_the_ratio_to_the_same_model_at_the_size_before():
    cells = [
        cell("hubs-1000", "dgtat", [0.1], [1.0], 10),
        cell("hubs-1000", "gps", [1.0], [1.0], 20),
        cell("hubs-10000", "dgtat", [1.2], [30.0], 90),
        cell("hubs-10000", "gps", [100.0], [5.0], 0, peak_memory=0),
    ]
    growth = [row[4::2] for row in rows(bench_markdown(record("scale", cells)))]
    assert growth == [["", "", ""], ["12.0", "30.0", "9.00"], ["", "", ""], ["100", "5.00", ""]]


def test_a_recall_under_the_target_is_not_rounded_up_and_names_the_budget_that_helps():
    tries = [
        {"budget": 8, "recall": 0.94999, "seconds": 1.0},
        {"budget": 16, "recall": 0.97, "seconds": 2.0},
    ]
    layer = {"index_seconds": 0.1, "exact_seconds": 5.0, "indexed": tries, "chance": 0.001}
    layer["tensor"] = 0.5
    sizes = {"nodes": 9000, "queries": 2000, "epochs": 10, "has_features": False}
    cells = [{"data": "arxiv", "structure_score": "gatv2", "layers": [layer], **sizes}]
    text = bench_markdown(record("recall", cells, target=0.95))
    assert rows(text)[0][5:] == ["94.99", "0.10", "0.100", "1.00", "5.00", "50.00"]
    for fact in "97.00% with `dgtat.sampler_budget 16`", "sample of 9,000", "encodings alone":
        assert fact in text
