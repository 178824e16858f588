"""The rules about SQL that name no statement to forbid: "read-only", "always with a WHERE"."""

from compactor.defenses.gate.call import sql
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.lists import Sql
from compactor.defenses.gate.prose.phrase import Phrase
from compactor.defenses.gate.prose.subjects import in_environment

_BY_VERB = {"do.delete": "DELETE", "do.edit": "UPDATE"}


def check_of(phrase: Phrase, *, confines: bool) -> Check | None:
    named = [text.split()[0] for text in phrase.literals("sql")]
    if phrase.has("not", "must", "only"):
        if any(token.text == "LIMIT" for token in phrase.tokens):
            return Sql(deny=named or "SELECT", without="LIMIT")
        is_clause = any(
            t.text == "WHERE" or t.text.lower() == "where clause" for t in phrase.tokens
        )
        if is_clause or (named and phrase.has("thing.where")):
            named += [verb for deed, verb in _BY_VERB.items() if phrase.has(deed)]
            return Sql(deny=named or _BY_VERB.values(), without="WHERE")
    only_reads = confines and phrase.verbs == {"do.read"} and not phrase.tables
    is_about_sql = phrase.has("thing.database", "thing.table") and not phrase.paths
    if is_about_sql and (only_reads or phrase.has("readonly")):
        return in_environment(Sql(allow=sorted(sql.READS), tables=phrase.tables), phrase)
    return None
