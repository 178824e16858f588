"""Strategies decide what becomes of old steps. The promises hold whichever one is used."""

from compactor.ask import Ask
from compactor.strategies.base import Job, Plan, Strategy
from compactor.strategies.extractive import Extractive
from compactor.strategies.fifo import Fifo
from compactor.strategies.mask import Mask
from compactor.strategies.registry import get, names, register
from compactor.transcript import Step

__all__ = ["Ask", "Job", "Plan", "Step", "Strategy", "get", "names", "register"]

register("extractive", Extractive)
register("fifo", Fifo)
register("mask", Mask)
