"""What an exception from a model means: wrong settings, too long a prompt, or just a failure."""

import re

from compactor.errors import CompactorError, InvalidSettings, LimitRefused, ModelFailed, Overflow
from compactor.models.model import Backend
from compactor.redaction import MASK
from compactor.text import one_line

_OVERFLOW = re.compile(
    r"context[_ ](?:length|window|size|limit)|(?:prompt|input|request) (?:is )?too (?:long|large)"
    r"|too many (?:input )?tokens|exceeds the maximum number of tokens|string_above_max_length",
    re.IGNORECASE,
)
_OUTPUT_LIMIT = re.compile(r"max_(?:completion_|output_)?tokens|in the completion")
_BAD_KEY = re.compile(r"invalid[_ ](?:x-)?api[_ -]key|api[_ ]key not valid|incorrect api key", re.I)
_MODERATED = re.compile(r"moderat|flagged|content[ _-](?:policy|filter)", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(?:invalid|unknown|not a valid) model"
    r"|model\b.{0,120}(?:does not exist|not found)",
    re.IGNORECASE,
)


def diagnose(failure: ModelFailed, model: Backend | None = None) -> CompactorError:
    """The error to raise for a call that failed. It never holds a key.

    With no `model`, the call was to the user's summarizer, whose settings are not ours to judge.
    """
    error = failure.__cause__
    if error is None:
        return failure
    message, status = str(error), getattr(error, "status_code", None)
    for secret in model.secrets if model else ():
        message = message.replace(secret, MASK)

    # The SDKs leave the provider's error code out of the message.
    said = f"{message} {getattr(error, 'body', None) or ''}"
    if model and (cause := _misconfiguration(status, said)):
        return InvalidSettings(f"model: {model.label} {cause} (status {status}).")
    detail = f"it raised {type(error).__name__}: {one_line(message, 300).rstrip('.')}"
    if model and status in (400, 422) and _OUTPUT_LIMIT.search(said):
        return LimitRefused(detail, or_overflow=bool(_OVERFLOW.search(said)))
    if status == 413 or _OVERFLOW.search(said):
        return Overflow("the prompt was too long for it")
    return ModelFailed(detail)


def _misconfiguration(status: object, message: str) -> str | None:
    if status == 401 or (status == 400 and _BAD_KEY.search(message)):
        return "rejected the key"
    if status == 403 and not _MODERATED.search(message):
        return "is not open to this key"
    if status == 404 or (status == 400 and _UNKNOWN_MODEL.search(message)):
        return "is not known at that address"
    return None
