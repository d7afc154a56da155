import pytest
from rigs.local import local_call, pulse  # noqa: F401


@pytest.fixture
def patch_python(tmp_path, monkeypatch):
    """Runs source at the start of each Python process that is started afterwards."""

    def patch(source):
        (tmp_path / "sitecustomize.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return patch
