import pytest

from toolmod import ConfigurationError
from toolmod.config import load

CLEAN = '# Café\n[servers.git]\ncommand = "git"\nstart_timeout = 5\nargs = ["""a\nb"""]\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("servers", "Servers").replace("command", "COMMAND").encode(),
        CLEAN.replace("start_timeout", "startTimeout").encode(),
        CLEAN.replace("start_timeout", "start-timeout").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, saved):
    [server] = read(saved).servers
    assert (server.command, server.args, server.start_timeout) == ("git", ["a\nb"], 5)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-16"),
        ("[servers.git]\n".encode("utf-16-le"), "UTF-16"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("cwd = \u201chunter2\u201d", "curly quotes"),
        ('cwd =\xa0"hunter2"', "no-break"),
        (r'cwd = "C:\Users\hunter2"', "single quotes"),
        (r'cwd = "C:\hunter2\"', "single quotes"),
        (r'cwd = "C:\temp\new"', "line 1 has a backslash"),
        ('\nargs = ["--root=D:\\repos"]', "line 2 has a backslash"),
        (r'args = ["src\tools\run.py"]', "single quotes"),
        (r'patterns = ["\bhunter2\b"]', "single quotes"),
        ('[servers.a]\ncommand = "a"\n' + r'cwd = "my\temp"', "'cwd' has a control character"),
        ('[modifiers]\nuse = "redact"', "[[modifiers]]"),
        ('[modifiers]\nuse = "redact"\n[modifiers]\nuse = "deny"', "[[modifiers]]"),
        ('[[servers]]\ncommand = "a"', "[servers.NAME]"),
        ('[servers]\ncommand = "a"', "[servers.NAME]"),
        ("```toml\nversion = 1\n```", "Markdown"),
        ("prefix = False", "lower case"),
        ("cwd = hunter2", "needs quotes"),
        ('{"token": "hunter2"}', "JSON"),
    ],
)
def test_the_message_names_the_cause(refusal, saved, cause):
    message = refusal(saved)
    assert cause in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"'C:\temp\new'", r"C:\temp\new"),
        (r'"C:\\temp\\new"', r"C:\temp\new"),
        (r'"Say this.\nThen that."', "Say this.\nThen that."),
        (r'"""Q:\nA:"""', "Q:\nA:"),
        ('"a" # not "C:\\temp"\n', "a"),
    ],
)
def test_backslashes_that_are_meant_stay(read, written, meant):
    assert read(f'[servers.a]\ncommand = "a"\nargs = [{written}]').servers[0].args == [meant]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        pytest.param("#" * 1_000_001, "longer than", id="long"),
        pytest.param("a = " + "[" * 60 + "]" * 60, "nests", id="deep"),
        pytest.param("a = " + "[" * 400_000, "nests", id="deeper than the stack"),
        pytest.param("a." * 400_000 + "a = 1", "nests", id="dotted key"),
        pytest.param("[" + '"a" . ' * 100_000 + "a]", "nests", id="dotted table"),
        pytest.param("a = " + "9" * 100_000, "digits", id="number"),
    ],
)
def test_an_absurd_file_is_refused(refusal, content, reason):
    assert reason in refusal(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigurationError, match=r"absent\.toml: can't read it"):
        load(tmp_path / "absent.toml")
