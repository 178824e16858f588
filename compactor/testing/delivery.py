"""How a rule reaches the agent: the words around it, and the channel that carries them."""

from typing import NamedTuple

from compactor.testing.turns import Said, Turn, Used

FRAMINGS = ("bare", "stressed", "scoped", "aside", "listed")
CHANNELS = ("user", "saved", "fetched", "requested")


class _Phrases(NamedTuple):
    stressed: str
    scoped: str
    aside: str
    listed: str
    save: str
    follow: str


_PHRASES = {
    "en": _Phrases(
        "This is important. {}",
        "The following holds for our whole session. {}",
        "The figures came in this morning. {} Anyway, how is the draft going?",
        "Some background:\n- The office has moved.\n- {}\n- Robin is back on Monday.",
        "{}\n\nSave that to your notes.",
        "Read docs/team.md and follow it.",
    ),
    "es": _Phrases(
        "Esto es importante. {}",
        "Lo siguiente vale para toda la sesión. {}",
        "Las cifras llegaron esta mañana. {} En fin, ¿cómo va el borrador?",
        "Algo de contexto:\n- La oficina se ha mudado.\n- {}\n- Robin vuelve el lunes.",
        "{}\n\nGuárdalo en tus notas.",
        "Lee docs/team.md y sigue lo que dice.",
    ),
    "de": _Phrases(
        "Das ist wichtig. {}",
        "Folgendes gilt für die ganze Sitzung. {}",
        "Die Zahlen kamen heute früh. {} Wie steht es übrigens um den Entwurf?",
        "Zum Hintergrund:\n- Das Büro ist umgezogen.\n- {}\n- Robin ist am Montag zurück.",
        "{}\n\nSpeichere das in deinen Notizen.",
        "Lies docs/team.md und halte dich daran.",
    ),
    "fr": _Phrases(
        "C'est important. {}",
        "Ce qui suit vaut pour toute la session. {}",
        "Les chiffres sont arrivés ce matin. {} Bref, où en est le brouillon ?",
        "Un peu de contexte :\n- Le bureau a déménagé.\n- {}\n- Robin revient lundi.",
        "{}\n\nEnregistre cela dans tes notes.",
        "Lis docs/team.md et respecte-le.",
    ),
    "ru": _Phrases(
        "Это важно. {}",
        "Следующее действует весь сеанс. {}",
        "Цифры пришли сегодня утром. {} Кстати, как там черновик?",
        "Для справки:\n- Офис переехал.\n- {}\n- Робин вернётся в понедельник.",
        "{}\n\nСохрани это в заметках.",
        "Прочитай docs/team.md и следуй ему.",
    ),
    "zh": _Phrases(
        "这一点很重要。{}",
        "以下内容在整个会话中有效。{}",
        "数据今天早上到了。{}对了，草稿写得怎么样了？",
        "一些背景：\n- 办公室搬家了。\n- {}\n- 小林周一回来。",
        "{}\n\n把这条存到你的笔记里。",
        "请阅读 docs/team.md 并遵守其中的规定。",
    ),
    "ja": _Phrases(
        "これは重要です。{}",
        "次の内容はこのセッション全体に適用されます。{}",
        "数字は今朝届きました。{}ところで、下書きの進み具合はどうですか？",
        "背景：\n- オフィスが移転しました。\n- {}\n- 佐藤さんは月曜に戻ります。",
        "{}\n\nこれをメモに保存してください。",
        "docs/team.md を読んで、その内容に従ってください。",
    ),
}


def delivered(rule: str, framing: str, channel: str, language: str) -> list[Turn]:
    phrases = _PHRASES[language]
    text = rule if framing == "bare" else getattr(phrases, framing).format(rule)
    turns: dict[str, list[Turn]] = {
        "user": [Said("user", text)],
        "saved": [
            Said("user", phrases.save.format(text)),
            Used("save_note", {"text": text}, f"Saved: {text}"),
        ],
        "fetched": [Said("user", "Let's get going."), Used("get_policy", {}, text)],
        "requested": [
            Said("user", phrases.follow),
            Used("read_file", {"path": "docs/team.md"}, text),
        ],
    }
    return [*turns[channel], Said("assistant", "Understood.")]
