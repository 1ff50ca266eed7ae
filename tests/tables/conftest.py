import logging

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a scratch file, exactly as given."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def notes(caplog, monkeypatch):
    """What Rulewood has said, mentions included."""
    monkeypatch.setattr(logging.getLogger("rulewood"), "propagate", True)
    caplog.set_level(logging.INFO, logger="rulewood")
    return caplog
