import itertools

import pytest

from graphgps_dgtat.data.own import formats
from graphgps_dgtat.data.own.options import TableOptions


@pytest.fixture
def read(tmp_path, fitted):
    """Write tables, given as text or bytes, into a new folder, and read it."""
    numbers = itertools.count()

    def write_and_read(nodes, edges="source,target\n", graphs=None, schema=None, **options):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        for name, content in {"nodes": nodes, "edges": edges, "graphs": graphs}.items():
            if content is not None:
                data = content.encode() if isinstance(content, str) else content
                (folder / f"{name}.csv").write_bytes(data)
        return fitted(
            formats.read(folder, "CSV", TableOptions(**{"standardize": False} | options), schema)
        )

    return write_and_read
