"""LlamaIndex's summary memory, and an agent that lets it see the running tool loop."""

from compactor.extras import needs_extra

with needs_extra("llama-index", "compactor.integrations.llama_index"):
    from compactor.integrations.llama_index.agent import FunctionAgent
    from compactor.integrations.llama_index.memory import ChatSummaryMemoryBuffer

__all__ = ["ChatSummaryMemoryBuffer", "FunctionAgent"]
