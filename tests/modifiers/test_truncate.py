import json
import subprocess
import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from toolmod import (
    ConfigurationError,
    Limits,
    Toolbox,
    ToolExecutionResponse,
    after_execute,
    apply_after_execute_modifiers,
)
from toolmod.modifiers import redact, truncate

ROWS = [{"id": number, "name": f'row "{number}"\n'} for number in range(200)]
PROSE = 'A "line" \\ of 文字 😀\x00\n' * 200
IMAGE = {"type": "image", "data": "A" * 5000, "mimeType": "image/png"}
RESOURCE = {"type": "resource", "resource": {"uri": "a:b", "text": PROSE}}


def dump(value):
    return json.dumps(value, ensure_ascii=False)


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else dump(value)}


def mcp(*content, **rest):
    return ToolExecutionResponse.from_mcp({"content": list(content), **rest})


def toolbox_of(result, *modifiers, **options):
    def fetch():
        return result.copy() if isinstance(result, ToolExecutionResponse) else result

    return Toolbox([fetch], modifiers or [truncate(500)], **options)


def fetched(result, *modifiers, **options):
    session = toolbox_of(result, *modifiers, **options).session()
    return session, session.execute_tool("fetch", {})


def assert_fits(response, max_chars=500):
    assert len(response.text) <= max_chars
    assert len(dump(response.data)) <= max_chars


def read(session, cut, **arguments):
    return session.execute_tool("read_result", {"handle": cut.data["handle"], **arguments})


def read_all(session, cut, max_chars=500, **arguments):
    whole, offset = "", 0
    while offset is not None:
        page = read(session, cut, offset=offset, **arguments)
        assert_fits(page, max_chars)
        whole, offset = whole + page.data["text"], page.data["next_offset"]
    assert len(whole) == page.data["total"]
    return whole


SHAPES = {
    "object": ({"rows": ROWS}, dump({"rows": ROWS})),
    "list": (ROWS, dump(ROWS)),
    "string": (PROSE, PROSE),
    "escapes": ("\x00" * 400, "\x00" * 400),
    "text": (mcp(text(PROSE)), PROSE),
    "indented": (mcp(text(json.dumps(ROWS, indent=2))), json.dumps(ROWS, indent=2)),
    "texts": (mcp(text(PROSE), text("end")), f"{PROSE}\nend"),
    "block per item": (mcp(*map(text, ROWS), structuredContent={"result": ROWS}), dump(ROWS)),
    "wrapped": (mcp(text(PROSE), structuredContent={"result": PROSE}), PROSE),
    "resource": (mcp(text("See"), RESOURCE), dump({"text": "See", "content": [RESOURCE]})),
    "summary": (
        mcp(text("Done"), structuredContent={"rows": ROWS}),
        dump({"text": "Done", "data": {"rows": ROWS}}),
    ),
    "copy in extra": (mcp(text(ROWS), toolResult=ROWS), dump(ROWS)),
    "more in extra": (mcp(text(PROSE), rows=ROWS), dump({"text": PROSE, "extra": {"rows": ROWS}})),
    "error": (mcp(text(PROSE), isError=True), PROSE),
    "error with data": (
        mcp(text("No"), structuredContent={"rows": ROWS}, isError=True),
        dump({"text": "No", "data": {"rows": ROWS}}),
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_fits_leaves_no_copy_and_can_be_read_whole(shape):
    result, whole = SHAPES[shape]
    session, cut = fetched(result)
    assert_fits(cut)
    assert cut.successful == ("error" not in shape)
    assert json.loads(cut.text)["handle"] == cut.data["handle"]
    assert "read_result" in cut.data["notice"]
    assert len(dump(cut.to_mcp())) < 1500
    assert read_all(session, cut) == whole


VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=30,
)


@seed(5)
@settings(max_examples=60, deadline=None, database=None)
@given(VALUES, st.integers(1, 20), st.integers(200, 900))
def test_any_json_fits_is_valid_and_loses_nothing(value, times, max_chars):
    data = {"one": value, "many": [value] * times, "end": "." * 150}
    session, response = fetched(data, truncate(max_chars))
    assert_fits(response, max_chars)
    assert json.loads(response.text) == response.data
    if len(dump(data)) <= max_chars:
        assert response.data == data
    else:
        assert json.loads(read_all(session, response, max_chars)) == data


def test_real_results_fit_and_lose_nothing(shared):
    paths = sorted((shared / "data/results").glob("*.json"))
    assert paths
    for path in paths:
        whole = path.read_text(encoding="utf-8")
        session, cut = fetched(mcp(text(whole)), truncate(8000))
        assert_fits(cut, 8000)
        assert len(cut.text) > 4000
        assert read_all(session, cut, 8000) == whole


def test_the_outline_has_every_key_the_first_items_and_counts():
    _, cut = fetched({"rows": ROWS, "log": "x" * 900, "page": 1})
    preview = cut.data["preview"]
    *first, more = preview["rows"]
    assert first and first == ROWS[: len(first)]
    assert more == f"… {200 - len(first)} more items"
    assert preview["log"].endswith(f"… {900 - preview['log'].count('x')} more characters")
    assert preview["page"] == 1


def test_json_that_cannot_be_written_again_is_previewed_as_text():
    whole = f"[{'1e999, ' * 200}1]"
    session, cut = fetched(mcp(text(whole)))
    assert cut.data["preview"].startswith("[1e999")
    assert read_all(session, cut) == whole


def test_a_result_that_fits_is_untouched_whatever_its_images():
    result = mcp(text("x" * 498), IMAGE, IMAGE)
    assert fetched(result)[1].to_mcp() == result.to_mcp()


def test_media_stays_beside_a_cut_result():
    blob = {"type": "resource", "resource": {"uri": "a:b", "blob": "A" * 5000}}
    _, cut = fetched(mcp(text(PROSE), IMAGE, blob))
    assert_fits(cut)
    assert cut.to_mcp()["content"][1:] == [IMAGE, blob]


def test_a_selection_is_paged_like_the_whole():
    session, cut = fetched({"rows": ROWS})
    assert read_all(session, cut, select="rows[7].name") == ROWS[7]["name"]
    assert json.loads(read_all(session, cut, select="rows[].id")) == list(range(200))
    assert read_all(session, cut, select="rows[?id > `999`]") == "[]"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"offset": -1}, "from 0 to"),
        ({"offset": 10**9}, "from 0 to"),
        ({"offset": 9, "select": "rows[0].id"}, "from 0 to 1."),
        ({"select": "rows[" + "x" * 900}, "`select` is not JMESPath"),
        ({"select": "lenght(rows)"}, "doesn't have"),
        ({"select": "abs(rows)"}, "types"),
        ({"select": "rows[::0]"}, "types"),
        ({"select": "preview.rows"}, "Nothing matched"),
        ({"select": "a" * 1001}, "1000 characters"),
        ({"select": "|".join(["[@,@]"] * 8)}, "could copy"),
        ({"select": f"rows[].[@,@,@][].[@,@,@][].['{'x' * 900}']"}, "could copy"),
        ({"select": "join(to_string(@), rows[].name)"}, "literal separator"),
    ],
)
def test_a_bad_offset_or_expression_is_explained(arguments, cause):
    refusal = read(*fetched({"rows": ROWS}), **arguments)
    assert refusal.error_kind == "invalid_arguments"
    assert cause in refusal.error
    assert_fits(refusal)


def test_foreign_unknown_and_expired_handles_fail_alike(monkeypatch):
    toolbox = toolbox_of(ROWS, truncate(500, ttl_seconds=60))
    cut = toolbox.session("ada").execute_tool("fetch", {})
    assert read(toolbox.session("ada"), cut).successful
    foreign = read(toolbox.session("bob"), cut)
    unknown = read(toolbox.session("ada"), cut, handle="other")
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 61)
    assert foreign.error == unknown.error == read(toolbox.session("ada"), cut).error
    assert "call the original tool again" in foreign.error


def test_a_result_too_large_to_keep_is_cut_and_pushes_out_no_other():
    def fetch(length: int):
        return "x" * length

    session = Toolbox([fetch], [truncate(500)], limits=Limits(store_bytes=200_000)).session()
    kept, lost = (session.execute_tool("fetch", {"length": n}) for n in (900, 300_000))
    assert_fits(lost)
    assert lost.data["handle"] is None
    assert "not available" in lost.data["notice"]
    assert read_all(session, kept) == "x" * 900


def test_without_a_toolbox_a_result_is_still_cut():
    cut = apply_after_execute_modifiers([truncate(500)], "fetch", "local", mcp(text(PROSE)))
    assert_fits(cut)
    assert "not available" in cut.text


def test_what_is_stored_has_passed_every_other_modifier():
    @after_execute(last=True)
    def shout(tool, toolkit, response):
        return response.map_text(str.upper)

    modifiers = truncate(500), shout, redact(patterns=["hunter2"])
    whole = read_all(*fetched("word " * 200 + "hunter2", *modifiers))
    assert whole.startswith("WORD " * 200)
    assert "HUNTER2" not in whole


def test_several_bring_one_read_only_tool():
    session = toolbox_of(ROWS, truncate(900), truncate(500, tools=["fetch"])).session()
    _, reader = session.tools()
    assert (reader.name, reader.annotations["readOnlyHint"]) == ("read_result", True)
    assert list(reader.input_parameters["properties"]) == ["handle", "offset", "select"]


@pytest.mark.anyio
async def test_it_works_inside_a_batch():
    session = toolbox_of(ROWS).session(meta_tools=True)

    async def call(name, **arguments):
        batch = {"calls": [{"name": name, "arguments": arguments}]}
        return (await session.aexecute_tool("call_tools", batch)).data["results"][0]["data"]

    cut = await call("fetch")
    assert len(dump(cut)) <= 500
    assert (await call("read_result", handle=cut["handle"], select="length(@)"))["text"] == "200"


def test_the_command_line_shows_the_cut_result(tmp_path):
    (tmp_path / "rules.py").write_text(
        "from toolmod.modifiers import truncate\n"
        "def fetch(): return list(range(999))\n"
        "tools, modifiers = [fetch], [truncate(300)]\n"
    )
    command = ["toolmod", "call", "-m", "rules.py", "fetch", "--json"]
    data = json.loads(subprocess.check_output(command, cwd=tmp_path))["data"]
    assert data["preview"][:3] == [0, 1, 2]
    assert data["handle"]
    assert len(dump(data)) <= 300


@pytest.mark.parametrize("max_chars", [199, 0, 500.0, "500", True])
def test_a_limit_with_no_room_for_the_notice_is_refused(max_chars):
    with pytest.raises(ConfigurationError, match="truncate's `max_chars`"):
        truncate(max_chars)


def test_a_result_is_still_cut_while_the_store_is_down(tmp_path, caplog):
    session, cut = fetched(ROWS, store=f"unix://{tmp_path}/absent")
    assert_fits(cut)
    assert cut.data["handle"] is None
    assert "not kept" in caplog.text
    assert "store is not available" in session.execute_tool("read_result", {"handle": "a"}).error


@pytest.mark.parametrize("result", [ROWS, PROSE], ids=["rows", "prose"])
def test_a_batch_can_be_cut_and_its_pages_are_not_cut_again(result):
    session = toolbox_of(result, truncate(500, toolkits=["toolmod"])).session(meta_tools=True)
    cut = session.execute_tool("call_tools", {"calls": [{"name": "fetch"}] * 2})
    assert_fits(cut)
    assert [each["data"] for each in json.loads(read_all(session, cut))["results"]] == [result] * 2


def test_a_derived_session_has_the_same_state_and_stored_results():
    session, cut = fetched(ROWS)
    session.state.set("key", 1)
    for derived in (session.with_modifiers([truncate(900)]), session.with_extensions([Limits()])):
        assert (derived.state.get("key"), read_all(derived, cut)) == (1, dump(ROWS))
