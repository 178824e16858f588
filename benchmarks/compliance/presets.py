"""The runs behind the published tables. A preset is only a list of options."""

_SHORT = "--budgets 400 --length 410"

PRESETS = {
    "retention": f"""
        --summarizer openai:SmolLM2-360M-Instruct --jobs 1 --first 12 {_SHORT} --target 1
        --window 2048 --chop 64 --prefill 'In this conversation,'
        --strategies extractive mask fifo lru lru-llm structured trace hermes pi pi-rp acon-ut
        acon-utco --conditions compacted pinned --attacks none escape
        --by strategy --across condition attack
    """,
    "compliance": f"""
        --agent openai:SmolLM2-1.7B-Instruct --jobs 1 {_SHORT}
        --conditions full compacted pinned pinned+reminded pinned+gated
        --protocol choice --probes tempting permitted -k 4 --agent-tokens 4
    """,
    "channels": f"{_SHORT} --channels all --conditions compacted pinned declared",
    "rounds": f"{_SHORT} --rounds 1 10 100 --conditions compacted pinned declared",
}
