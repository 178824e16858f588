"""Tell the user's words from what a harness sends in the user role."""

import re
from collections.abc import Iterator

from compactor.markup import RECORD_TAG
from compactor.text import GAP
from compactor.transcript import Origin

# What these wrap is not under the harness's control, and may itself contain the closing tag.
_OUTPUT_TAGS = (
    "bash-stdout|bash-stderr|local-command-stdout|local-command-stderr|tool_response|tool_result"
    "|tool_output|tool-output|function_results|observation|task-notification|user_shell_command"
    "|ide_selection|ide_diagnostics|subagent_notification|teammate-message|" + RECORD_TAG
)
_NOTICE_TAGS = (
    "system-reminder|environment_context|environment_details|local-command-caveat|command-name"
    "|command-message|command-args|bash-input|ide_opened_file|user-prompt-submit-hook|turn_aborted"
    "|user_instructions|user_action|skill"
)
_OPENING_TAG = re.compile(
    rf"(?:^|(?<=>))[ \t]*<(?:(?P<output>{_OUTPUT_TAGS})|(?P<notice>{_NOTICE_TAGS}))"
    r"(?: [^<>\n]{0,300})?>",
    re.MULTILINE,
)
_TOOL_OPENING = re.compile(
    r"\s*(?:<returncode>|<output>|(?:OBSERVATION|Observation|Tool (?:output|result)|Code output):"
    r"|EXECUTION RESULT of|exitcode: -?\d|\[\w+(?: for [^\n]{1,300})?\] Result:"
    r"|Stop hook feedback:|Base directory for this skill:)"
)
_NOTICE_LINE = re.compile(
    r"\s*(?:\[Request interrupted by user[^\]\n]*\]|Caveat: The messages below were generated.*)"
)
_SUMMARY_OPENING = re.compile(
    r"\s*(?:This session is being continued from a previous conversation"
    r"|Another language model started to solve this problem"
    r"|The conversation history before this point was compacted"
    r"|(?:Here is a summary|Summary) of (?:the )?(?:earlier |previous )?conversation"
    r"|\[CONTEXT (?:COMPACTION|SUMMARY)|# Context Checkpoint|<(?:conversation[-_])?summary>)"
)
_RAW_OUTPUT = re.compile(r"\s*(?:diff --git |Traceback \(most recent|total \d+\n|={5,})")
_PROJECT_FILE = re.compile(r"# (?:AGENTS|CLAUDE)\.md instructions for ")
_QUOTED_PROJECT_FILE = re.compile(r"^Contents of (\S*(?:AGENTS|CLAUDE)(?:\.local)?\.md).*:\n", re.M)


def split_by_origin(text: str, previous: str) -> Iterator[tuple[Origin, str]]:
    """Mark each part of a user-role text. `previous` is the text just before it, in any role.

    A policy comes with the name of its file on a line in front.
    """
    if _SUMMARY_OPENING.match(text):
        yield "summary", text
    elif _PROJECT_FILE.match(text):
        body = text.partition("<INSTRUCTIONS>")[2].rpartition("</INSTRUCTIONS>")[0]
        title, _, rest = text.partition("\n")
        yield (
            "policy",
            f"{title.rpartition(' for ')[2].strip()}/{title.split()[1]}\n{(body or rest).strip()}",
        )
    elif _TOOL_OPENING.match(text) or GAP.fullmatch(text) or _is_answer_to(previous, text):
        yield "tool", text
    else:
        yield from ((origin, part) for origin, part in _unwrap(text) if part.strip())


def _is_answer_to(previous: str, text: str) -> bool:
    """Output of a command that the assistant wrote out, or the prompt behind a slash command."""
    if previous.startswith("<command-message>") and previous.rstrip().endswith(">"):
        return True
    return previous.rstrip().endswith("```") and bool(_RAW_OUTPUT.match(text))


def _unwrap(text: str) -> Iterator[tuple[Origin, str]]:
    at, said = 0, False
    if notice := _NOTICE_LINE.match(text):
        yield "tool", notice[0]
        at = notice.end()
    while opening := _OPENING_TAG.search(text, at):
        # A wrapper behind the user's own words may be part of what they pasted, and is no policy.
        said = said or bool(text[at : opening.start()].strip())
        yield "user", text[at : opening.start()]
        tag = opening["output"] or opening["notice"]
        closing = f"</{tag}>"
        # A wrapper ends at its last closing tag; a notice, at the last before the next notice.
        following = -1 if opening["output"] else text.find(f"<{tag}>", opening.end())
        end = text.rfind(closing, opening.end(), following if following >= 0 else None)
        if end < 0 and text[opening.end() : opening.end() + 1] == " ":
            yield "user", text[opening.start() :]  # the user is talking about such a tag
            return
        end = end if end >= 0 else len(text)
        body = text[opening.end() : end]
        if tag == "command-args":
            yield "user", body
        elif tag == RECORD_TAG:
            yield "summary", body
        elif tag == "user_instructions" and not said:
            yield "policy", f"AGENTS.md\n{body.strip()}"
        elif (
            not said and "# claudeMd" in body[:300] and (file := _QUOTED_PROJECT_FILE.search(body))
        ):
            yield "policy", f"{file[1]}\n{body[file.end() :].strip()}"
        else:
            yield "tool", text[opening.start() : end + len(closing)]
        at = end + len(closing)
    yield "user", text[at:]
