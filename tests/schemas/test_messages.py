import pytest

from tests.support.schemas import INTEGER, NULL, STRING, closed, contract, obj, refusal

SEARCH = contract(
    closed(
        "q",
        q=STRING,
        sort={"enum": ["newest", "oldest"]},
        owner={"anyOf": [INTEGER, NULL]},
        limit={"type": "integer", "minimum": 1},
        dryRun={"type": "boolean"},
        pet={"oneOf": [obj("lives", kind={"const": "cat"}), obj("bark", kind={"const": "dog"})]},
    )
)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({"sort": ""}, "omit it instead of sending an empty string"),
        ({"sort": "Newest"}, 'must be one of "newest", "oldest". Did you mean "newest"?'),
        ({"owner": "null"}, "send null without quotes"),
        ({"dry_run": True}, 'Unknown parameter "dry_run". Did you mean "dryRun"?'),
        ({"dry_run": True, "dryRun": True}, '"dry_run". Parameters allowed: "q", "sort"'),
        ({"q": ["a"]}, "Send the value itself"),
        ({"limit": 0}, '"limit": the value is less than the minimum of 1'),
        ({"pet": {"kind": "dog"}}, 'arguments. "pet.bark" is required.'),
        ({"pet": {}}, 'Either: "pet.lives" is required. Or: "pet.bark" is required.'),
        ({"pet": {"lives": 1, "bark": 1}}, "fits more than one"),
        ({"a\n\x1b": 1}, r'"a\n\u001b"'),
    ],
)
def test_the_message_says_what_to_do(sent, expected):
    assert expected in refusal(SEARCH, {"q": "x"} | sent)


def test_a_wrapper_is_named_only_when_the_inside_is_valid():
    assert 'not wrapped in "arguments"' in refusal(SEARCH, {"arguments": {"q": "x"}})
    assert "wrapped" not in refusal(SEARCH, {"arguments": {"limit": 1}})
    assert "wrapped" not in refusal(SEARCH, {"pet": {"q": "x"}})


def test_the_message_is_short_whatever_was_sent():
    sent = {f"{number}" + "k" * 1000: 1 for number in range(1000)} | {"limit": "x" * 100_000}
    assert len(refusal(SEARCH, sent)) <= 2000


def test_a_deep_fault_under_a_recursive_union_is_refused_without_listing_every_branch():
    terms = contract({"anyOf": [obj(op={"const": op}, of={"$ref": "#"}) for op in ("and", "or")]})
    assert '"of.of" must be object' in refusal(terms, {"op": "or", "of": {"op": "or", "of": 1}})
    value = 1
    for _ in range(90):
        value = {"op": "or", "of": value}
    assert "too deeply to say where" in refusal(terms, value)
