"""Dates, skewed amounts and very many categories."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from scipy import stats

from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.own import formats
from graphgps_dgtat.data.own.features import read_features
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import read_table
from graphgps_dgtat.data.own.scaling import in_users_units
from graphgps_dgtat.data.own.table import Table
from graphgps_dgtat.data.splits import time_split
from graphgps_dgtat.errors import InputError

MOMENTS = pd.to_datetime(["2024-01-05 21:30", "1999-12-31 00:15", "2024-02-29 12:00"])


def parsed(cells, steps=None, **options):
    table = Table.of_records("t", [{"when": cell} for cell in cells])
    return read_features(table, [], TableOptions(**options), steps).columns["when"]


def seconds(moments):
    return [moment.timestamp() for moment in moments]


def nodes(**columns):
    return pd.DataFrame(columns).rename_axis("id").to_csv()


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%y", "%d-%m-%Y"),
        *("%d %b %Y", "%d-%b-%y", "%b %d, %Y", "%A, %B %d, %Y"),
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates_as_people_write_them(form, clock):
    expected = seconds(MOMENTS if clock else MOMENTS.normalize())
    np.testing.assert_array_equal(
        parsed([*MOMENTS.strftime(form + clock), "NaT"]).values, [*expected, np.nan]
    )


def test_zones_clocks_and_durations():
    zoned = ["2024-01-05T23:30:00+02:00", "2024-01-05T21:30:00.000Z", "2024-01-05 21:30 UTC"]
    assert parsed(zoned).values.tolist() == seconds(MOMENTS[:1]) * 3
    clocks = parsed(["12:05 AM", "1:00:30 pm", "26:00", "2 days 00:00:01"])
    assert clocks.values.tolist() == [300, 46_830, 93_600, 172_801]


def test_typed_dates_read_as_their_text(tmp_path):
    pd.DataFrame({"when": MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo")}).to_parquet(
        tmp_path / "t.parquet"
    )
    book = openpyxl.Workbook()
    for cell in ["when", *MOMENTS.to_pydatetime()]:
        book.active.append([cell])
    book.save(tmp_path / "t.xlsx")
    for path in tmp_path.iterdir():
        features = read_features(read_table(path, [["when"]]), [], TableOptions(), None)
        assert features.columns["when"].values.tolist() == seconds(MOMENTS)


def test_day_or_month_first_is_asked_and_remembered():
    cells, may = ["01/01/2024", "01/05/2024"], pd.Timestamp("2024-05-01").timestamp()
    with pytest.raises(InputError, match=r"row 2: '01/05/2024' .* dgtat\.table\.day_first"):
        parsed(cells)
    assert parsed(cells, day_first=True).values[1] == may
    assert parsed(cells, day_first=False).values[1] == pd.Timestamp("2024-01-05").timestamp()
    trained = parsed(["25/12/2023"]).step
    assert parsed(cells, [trained]).values[1] == may
    with pytest.raises(InputError, match=r"'12/25/2024' .* not a date with the day first"):
        parsed([*cells, "12/25/2024"], [trained])


@pytest.mark.parametrize("cell", ["2024-02-30", "2024-13-01", "31 Feb 2024", "soon", "45000"])
def test_a_cell_that_is_no_date_is_named(cell):
    with pytest.raises(InputError, match=f"row 3: '{cell}' in column 'when' is not a date"):
        parsed(["2024-01-01", "2024-01-02", cell])


def test_a_date_gives_a_trend_and_the_cycles_that_it_spans(read, caplog):
    days = pd.date_range("2022-01-01", periods=800)
    dataset = read(nodes(label=[0, 1] * 400, day=days))
    trend, week, _, week_too, _ = dataset.graphs[0].x.T
    assert dataset.schema["nodes"][0]["cycles"] == ["week", "year"]
    np.testing.assert_allclose(trend, stats.zscore(np.arange(800)), atol=1e-5)
    points = torch.stack([week, week_too], 1)
    assert (
        torch.allclose(points[7:], points[:-7], atol=1e-5) and torch.pdist(points[:7]).min() > 0.8
    )
    read(nodes(day=["9999-12-31"]), schema=dataset.schema)
    assert "9999-12-31T00:00:00 in column 'day' is far outside" in caplog.text


def test_a_skewed_amount_becomes_normal_and_keeps_its_order(read, caplog):
    random = np.random.default_rng(0)
    amount, height = random.lognormal(5, 2, 500), random.normal(170, 9, 500)
    dataset = read(nodes(label=[0, 1] * 250, amount=amount, height=height), standardize=True)
    x = dataset.graphs[0].x.numpy()
    np.testing.assert_allclose(
        x[:, 0], stats.norm.ppf((stats.rankdata(amount) - 0.5) / 500), atol=0.06
    )
    np.testing.assert_allclose(x[:, 1], stats.zscore(height), atol=1e-5)
    assert not caplog.text
    new = nodes(amount=[amount[7], 1e15], height=170)
    again = read(new, schema=json.loads(json.dumps(dataset.schema))).graphs[0].x[:, 0]
    assert again.tolist() == [x[7, 0], x[:, 0].max()] and "1e+15 in column 'amount'" in caplog.text


def test_skewed_counts_are_a_regression_on_a_logarithmic_scale(read):
    views = np.random.default_rng(0).lognormal(8, 2, 400).round()
    dataset = read(nodes(label=views), standardize=True)
    y = dataset.graphs[0].y
    assert dataset.task == "regression" and abs(stats.skew(y[:, 0])) < 1.2
    np.testing.assert_allclose(in_users_units(y, dataset.schema)[:, 0], views, rtol=1e-5)
    even = read(nodes(label=[*np.arange(399) + 0.5, 1e9]), standardize=True)
    assert "knees" not in even.schema["labels"]


def test_a_target_that_is_a_logarithm_already_keeps_its_scale(read):
    random = np.random.default_rng(0)
    potency = np.r_[random.normal(0.1, 0.25, 300), random.uniform(-3.6, -0.5, 110)]
    assert np.quantile(abs(potency), 0.97) > 8 * np.median(abs(potency))
    assert "knees" not in read(nodes(label=potency), standardize=True).schema["labels"]


@pytest.fixture
def wide(tmp_path):
    """The features of 6,000 rows in 1,500 shops, of which the first 4,000 train."""
    shop = np.random.default_rng(0).integers(1500, size=6000)
    (tmp_path / "edges.csv").write_text("source,target\n")

    def features(label_of):
        (tmp_path / "nodes.csv").write_text(
            nodes(label=label_of(shop), shop=[f"s{s}" for s in shop])
        )
        dataset = formats.read(tmp_path, "CSV", TableOptions())
        dataset = dataset.fitted(Split(*torch.arange(6000).split([4000, 1000, 1000])))
        stored = formats.read(
            tmp_path, "CSV", TableOptions(), json.loads(json.dumps(dataset.schema))
        )
        assert torch.equal(stored.graphs[0].x, dataset.graphs[0].x)
        return dataset.graphs[0].x.numpy(), label_of(shop)

    return features


def test_thousands_of_categories_carry_their_labels_but_no_row_its_own(wide):
    x, y = wide(lambda shop: shop % 2)
    assert x.shape[1] == 2
    trained, tested = (
        np.corrcoef(x[rows, 1], y[rows])[0, 1] for rows in np.split(np.arange(6000), [4000])
    )
    assert tested > 0.9 and abs(trained - tested) < 0.05
    flipped, _ = wide(lambda shop: (shop + (np.arange(6000) == 17)) % 2)
    assert (flipped[17] == x[17]).all() and (flipped != x).any()
    held_out, _ = wide(lambda shop: np.where(np.arange(6000) < 4000, shop % 2, 0))
    assert (held_out == x).all()


def test_categories_that_say_nothing_give_next_to_nothing(wide):
    x, _ = wide(lambda _: np.random.default_rng(1).integers(3, size=6000))
    assert x.shape[1] == 4 and x[:, 1:].std() < 0.05


def test_a_split_by_time_keeps_equal_times_together():
    times = torch.tensor([5.0, 1, 1, 1, 1, 1, 1, 1, 2, 3])
    parts = time_split(torch.arange(10), times, [0.6, 0.2, 0.2]).parts.values()
    assert [sorted(set(times[rows].tolist())) for rows in parts] == [[1], [2], [3, 5]]
    with pytest.raises(InputError, match="2 different time"):
        time_split(torch.arange(8), times, [0.6, 0.2, 0.2])
    with pytest.raises(InputError, match=r"1 labelled row.* no time"):
        time_split(torch.arange(10), times.where(times != 3, torch.nan), [0.6, 0.2, 0.2])


def test_columns_that_name_rows_are_kept(read):
    people = [f"Person {at}" for at in range(20)]
    table = nodes(
        label=[0, 1] * 10, name=people, card_no=range(100, 120), age=range(20), town="Oslo"
    )
    found = read(table, ignore=["card_no", "age", "town"]).name_columns
    assert found == {"name": people, "card_no": [str(at) for at in range(100, 120)]}
