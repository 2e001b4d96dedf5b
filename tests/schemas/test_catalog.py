import copy

from tests.support.schemas import contract, dangling, refusal
from toolmod.schemas import has_parameter, parameter_names, remove_parameter, set_argument


def test_every_real_schema_is_shown_unchanged_and_can_validate(catalog):
    invalid = 0
    for tool in catalog:
        own = tool["inputSchema"]
        terms = contract(own, copy.deepcopy(own))
        assert terms.shown == own
        invalid += terms.problem is not None
        if own.get("required"):
            assert "is required" in refusal(terms, {})
    assert invalid == 40


def test_any_real_parameter_can_be_removed_and_is_then_refused(catalog):
    for tool in catalog:
        own = tool["inputSchema"]
        before = copy.deepcopy(own)
        for name in parameter_names(own):
            terms = contract(own, remove_parameter(own, name))
            arguments = {}
            set_argument(arguments, name, "forged", own)
            where = (tool["name"], name)
            assert not has_parameter(terms.shown, name), where
            assert not dangling(terms.shown), where
            assert f'Unknown parameter "{name}"' in refusal(terms, arguments), where
        assert own == before
