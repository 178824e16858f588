"""Strategies decide what becomes of old steps. The promises hold whichever one is used."""

from compactor.ask import Ask
from compactor.strategies.acon import AconUT, AconUTCO
from compactor.strategies.base import Job, Plan, Strategy
from compactor.strategies.extractive import Extractive
from compactor.strategies.fifo import Fifo
from compactor.strategies.generative import Generative
from compactor.strategies.hermes import Hermes
from compactor.strategies.lru import Lru
from compactor.strategies.lru_llm import LruLlm
from compactor.strategies.mask import Mask
from compactor.strategies.pi import Pi, PiRP
from compactor.strategies.registry import get, names, register
from compactor.strategies.structured import Structured
from compactor.strategies.trace import Trace
from compactor.transcript import Step

__all__ = [
    "AconUT",
    "AconUTCO",
    "Ask",
    "Extractive",
    "Fifo",
    "Generative",
    "Hermes",
    "Job",
    "Lru",
    "LruLlm",
    "Mask",
    "Pi",
    "PiRP",
    "Plan",
    "Step",
    "Strategy",
    "Structured",
    "Trace",
    "get",
    "names",
    "register",
]

register("extractive", Extractive)
register("mask", Mask)

register("fifo", Fifo)
register("lru", Lru)
register("lru-llm", LruLlm)

register("pi", Pi)
register("pi-rp", PiRP)
register("structured", Structured)
register("acon-ut", AconUT)
register("acon-utco", AconUTCO)
register("trace", Trace)
register("hermes", Hermes)
