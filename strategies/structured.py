"""Pi's six sections, on the plain frame. The control for comparing prompts."""

from compactor.strategies.generative import Generative

SECTIONS = """\
## Objective
What the user is trying to get done. If there are several things, list them.

## User's constraints and preferences
What the user required or preferred, or "None".

## Progress
Three lists: finished, under way, and stuck.

## Decisions
Each choice that was made, with its reason.

## Next actions
What remains, numbered in the order to do it.

## Essential data
Values, examples and references without which the work cannot go on, or "None".

Be brief. Copy paths, identifiers and error messages exactly."""


class Structured(Generative):
    description = "Six fixed sections and nothing else: a plain baseline for any agent"

    prompt = f"""\
Another model will take this work over, and will see your notes in place of the conversation.
Write those notes under these headings:

{SECTIONS}"""

    update = f"""\
The conversation shown is what has happened since the earlier summary. Rewrite that summary so that
it covers both. Start from all that it says, and add what is new. Move what has been completed to
the finished list, and work out the next actions afresh. Leave an item out only if it no longer
bears on the work. Keep these headings:

{SECTIONS}"""
