"""Stored files that are damaged are refused by name, and a failed write names its path."""

import errno
import json
import random
import re
from pathlib import Path

import pytest
import torch

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.records import read_versioned, write_versioned
from graphgps_dgtat.training.checkpoints import read_checkpoint, write_checkpoint

CONTENT = {"model_state": {"weight": torch.arange(500.0)}}


def test_any_changed_byte_of_a_checkpoint_is_noticed(tmp_path):
    path = tmp_path / "best.ckpt"
    write_checkpoint(path, CONTENT)
    for read in (read_checkpoint, torch.load):
        assert read(path)["model_state"]["weight"].tolist() == list(range(500))
    sound = path.read_bytes()
    for at in random.Random(0).sample(range(len(sound) - 71), 50):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        with pytest.raises(InputError, match=r"best\.ckpt is damaged"):
            read_checkpoint(path)


@pytest.mark.parametrize("archive", [True, False])
def test_a_checkpoint_without_a_checksum_opens(tmp_path, archive):
    torch.save(CONTENT, tmp_path / "old.ckpt", _use_new_zipfile_serialization=archive)
    assert read_checkpoint(tmp_path / "old.ckpt")["model_state"]["weight"][7] == 7


def test_changed_weights_are_noticed_without_a_checksum_too(tmp_path):
    path = tmp_path / "old.ckpt"
    torch.save(CONTENT, path)
    path.write_bytes(path.read_bytes().replace(torch.tensor(499.0).numpy().tobytes(), bytes(4)))
    with pytest.raises(InputError, match=r"old\.ckpt is damaged"):
        read_checkpoint(path)


def test_a_changed_record_is_noticed(tmp_path):
    path, content = tmp_path / "record.json", {"score": 0.75, "sizes": {1: (2, 3), 10: None}}
    write_versioned(path, content)
    text, expected = path.read_text(), json.loads(json.dumps({"format": 1, **content}))
    for same in (text, json.dumps(json.loads(text), indent=4), re.sub('.*"checksum".*', "", text)):
        path.write_text(same)
        assert read_versioned(path) == expected
    path.write_text(text.replace("0.75", "0.95"))
    with pytest.raises(InputError, match=r"record\.json is damaged"):
        read_versioned(path)


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "best.ckpt"
    write_checkpoint(path, CONTENT)
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError) as caught:
        write_checkpoint(path, {"model_state": {}})
    assert caught.value.filename == str(path)
    assert list(tmp_path.iterdir()) == [path] and read_checkpoint(path)["model_state"]
