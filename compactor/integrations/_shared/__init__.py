"""All that an adapter does besides converting messages. None of it is public."""

from compactor.integrations._shared.adapter import Adapter, Entry, Fitted
from compactor.integrations._shared.options import AdapterOptions, FrameworkModel, ReportOptions

__all__ = ["Adapter", "AdapterOptions", "Entry", "Fitted", "FrameworkModel", "ReportOptions"]
