import pytest

from tests.support.mcp_sources import Journal, source_of


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path / "journal.jsonl")


@pytest.fixture(params=["handshake", "stateless"])
def era(request):
    return request.param


@pytest.fixture
def server(unruly, journal, era):
    """`server(*flags, **settings)` is a source for the unruly server, in each era."""
    common = ["--journal", journal.path, *(["--modern"] if era == "stateless" else [])]
    return lambda *flags, **settings: source_of(unruly(*common, *flags), **settings)
