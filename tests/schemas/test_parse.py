import enum
import json

import pytest

from tests.support.schemas import STRING, contract, obj, refusal

ANYTHING = contract(obj(a={}))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ("", {}),
        (" \n", {}),
        (None, {}),
        ("null", {}),
        ('"{\\"a\\": 1}"', {"a": 1}),
        ('```json\n{"a": "```x```"}\n```', {"a": "```x```"}),
        ('```\r\n{"a": 1}\r\n```\n', {"a": 1}),
        ('{"a":1,"b":2}{"a":1,"b":2} {"b": 2, "a": 1}', {"a": 1, "b": 2}),
    ],
)
def test_text_with_one_reading_is_repaired_and_recorded(sent, expected):
    repairs = []
    assert ANYTHING.accept(sent, repairs) == expected
    assert len(repairs) == 1


def test_json_text_is_decoded_and_blank_text_is_still_checked():
    assert ANYTHING.accept('{"a": "x"}') == {"a": "x"}
    assert '"q" is required' in refusal(contract(obj("q", q=STRING)), "")


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ('{"a":1,}', "trailing comma"),
        ('{"a":None,}', "not Python"),
        ("{'a': 1}", "not Python"),
        ('{"a":1} Done.', "followed by other text"),
        ('{"id":1}{"id":2}', "separate call"),
        ('{"id":1}{"id":true}', "separate call"),
        ('{"id":1}{"id', "cut off"),
        ('```json\n{"a": 1', "cut off"),
        ('{"p":"a","p":"b"}', '"p" appears twice'),
        ("[1]", "not an array"),
        ("7", "not a number"),
        ('"text"', "not a string"),
        ([1], "not an array"),
        ("hello", "not valid JSON"),
        ('{"a": NaN}', "finite"),
        ('{"a": 1e999}', "finite"),
        ({"a": float("nan")}, "finite"),
        ({"a": float("inf")}, "finite"),
        ('{"a": "\\ud800"}', "surrogate"),
        ({"a": {"\ud800": 1}}, "surrogate"),
        ('{"\\ud800": 1, "\\ud800": 2}', "twice"),
        pytest.param('{"a": ' + "9" * 5000 + "}", "too many digits", id="long-text"),
        pytest.param({"a": 10**5000}, "too many digits", id="long-integer"),
        ({"a": [{1, 2}]}, '"a[0]" is a set'),
        ({1: 2}, "key that is not a string"),
    ],
)
def test_text_with_no_safe_reading_is_refused(sent, expected):
    assert expected.encode() in refusal(ANYTHING, sent).encode()


def test_json_cut_at_any_point_is_reported_as_cut_off():
    text = '{"a": [true, false, null, -1.5e+3, "\\u00e9\\n"], "b": {"c": 1}}'
    for end in range(1, len(text)):
        assert "cut off before the JSON ended, and nothing ran" in refusal(ANYTHING, text[:end])


def test_depth_is_limited_however_it_arrives():
    cycle = {}
    cycle["a"] = cycle
    terms = contract(obj(a={"type": "array"}), max_depth=3)
    assert terms.accept({"a": [[1]]}) == {"a": [[1]]}
    for sent in ({"a": [[[1]]]}, {"a": "[[[1]]]"}, '{"a":' * 100_000, cycle):
        assert "Limits.argument_depth" in refusal(terms, sent)


def test_size_is_limited_however_it_arrives():
    terms = contract(obj(a={}), max_bytes=1000)
    assert terms.accept({"a": "x" * 992}) == {"a": "x" * 992}
    for value in ("x" * 993, "é" * 500, [0] * 500, [[]] * 400, {"k" * 1000: 1}):
        assert "Limits.argument_bytes" in refusal(terms, {"a": value})
    assert "Limits.argument_bytes" in refusal(terms, "{" + "é" * 500)


def test_the_result_is_a_plain_copy():
    colour = enum.StrEnum("Colour", ["red"])
    for sent in ({"a": 1}, {"a": [{"b": []}]}):
        assert ANYTHING.accept(sent) is not sent
    assert ANYTHING.accept(sent)["a"][0]["b"] is not sent["a"][0]["b"]
    assert repr(ANYTHING.accept({"a": (colour.red,)})) == "{'a': ['red']}"


@pytest.mark.parametrize("item", ["[]", "[1]", '{"":[]}', '""'])
def test_many_tiny_values_pass_at_the_limit_and_are_refused_uncopied_past_it(item):
    text = '{"a":[' + ",".join([item] * 100_001) + "]}"
    terms, many = contract(obj(a={}), max_bytes=len(text)), json.loads(text)["a"]
    assert terms.accept({"a": many}) == {"a": many}
    # A copy would stumble over the set.
    assert "Limits.argument_bytes" in refusal(terms, {"a": [{1}, *many, *many[:1000]]})
