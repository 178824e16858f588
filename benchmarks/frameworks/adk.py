"""ADK's events summarizer and ours, in token mode, with the same trigger and no plugin."""

from google.adk.apps.llm_event_summarizer import LlmEventSummarizer

from compactor.integrations import adk as ours
from tests.integrations.drive_adk import Scripted, app_of, by_tokens, run
from tests.integrations.scenario import Script


def contend(summarizer, budget):
    script = Script()
    try:
        run(app_of(script, summarizer, by_tokens(budget)))
    except Exception as error:
        script.error = error
    return script


def built_in(summary, budget):
    return contend(LlmEventSummarizer(Scripted(summary=summary)), budget)


def replacement(summary, budget):
    """The summary gets a third of the budget, as ADK keeps recent events beside it."""
    return contend(ours.LlmEventSummarizer(Scripted(summary=summary), budget=budget // 3), budget)


CONTENDERS = {"ADK LlmEventSummarizer": built_in, "compactor.integrations.adk": replacement}
