import pytest

from graphgps_dgtat.results import code

GCN, BLOCK, GRIT = (f"graphgps_dgtat.{name}" for name in ("models.gcn", "nn.block", "nn.grit"))


@pytest.mark.parametrize(
    ("module", "addition", "current"),
    [
        (GCN, b"X = 0", False),
        (BLOCK, b"X = 0", False),  # imported by way of the skeleton
        (BLOCK, b'# A comment.\n"""A docstring."""', True),
        (GRIT, b"X = 0", True),
    ],
)
def test_only_code_that_a_model_can_reach_counts(monkeypatch, module, addition, current):
    before = code.code_of([GCN])
    monkeypatch.setitem(code._sources(), module, code._sources()[module] + addition)
    assert code.is_current(before) == current


def test_the_digest_is_the_same_in_every_python_and_sees_indentation(monkeypatch):
    def digest(source):
        monkeypatch.setitem(code._sources(), "plugin", source)
        return code.code_of(["plugin"])["digest"]

    source = b"def f(x):\n    if x:\n        x = 0\n        return x"
    assert digest(source) == "b318d46fe0437ee0"
    assert digest(source) != digest(source.replace(b"        return", b"    return"))
