"""The stores that come with toolmod."""

from toolmod.core.errors import ConfigurationError
from toolmod.core.limits import Limits
from toolmod.core.store import Store
from toolmod.runtime.stores.memory import MemoryStore


def store_for(setting: Store | str | None, limits: Limits) -> Store:
    """The store that a toolbox's `store` names."""
    if setting is None or setting == "memory":
        return MemoryStore(limits.store_bytes)
    if not isinstance(setting, Store):
        raise ConfigurationError('`store` must be "memory" or a Store.')
    return setting
