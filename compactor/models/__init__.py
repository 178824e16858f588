"""Models: from a prompt to text, with the reply checked before anyone relies on it."""

from compactor.models.faults import diagnose
from compactor.models.model import Backend, Model, resolve
from compactor.models.replies import Reply, Request, UnusableReply, usable, with_true_stop

__all__ = [
    "Backend",
    "Model",
    "Reply",
    "Request",
    "UnusableReply",
    "diagnose",
    "resolve",
    "usable",
    "with_true_stop",
]
