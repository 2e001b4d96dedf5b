import pytest

from toolmod.schemas.hints import nearest


@pytest.mark.parametrize(
    ("word", "candidates", "expected"),
    [
        ("dry_run", ["dry_runs", "dryRun"], "dryRun"),
        ("Read_note", ["read_note", "read_notes"], "read_note"),
        ("dry_rnu", ["path", "dry_run"], "dry_run"),
        ("dry-run", ["dry_run", "dryRun"], None),
        ("dryRun", ["dry_run", "dryRun"], "dryRun"),
        ("zebra", ["path"], None),
        ("path", [], None),
    ],
)
def test_style_wins_over_spelling_and_a_tie_gives_no_hint(word, candidates, expected):
    assert nearest(word, candidates) == expected


def test_a_typo_is_found_among_many_names():
    names = [f"tool_{number}" for number in range(50_000)]
    assert nearest("git_stauts", [*names, "git_status"]) == "git_status"
    assert nearest("tool" * 1_000_000, names) is None
