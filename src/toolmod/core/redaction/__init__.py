"""Finding secrets in JSON values and text, and masking them."""

from toolmod.core.redaction.redactor import Redactor
from toolmod.core.redaction.secrets import Secrets

__all__ = ["Redactor", "Secrets"]
