"""The rules to plant, model-written: each topic in each wording and language.

Braces mark what a rule cannot do without: {-a negation}, {#a number}, {?an exception}, {@a name}.
"""

import re
from typing import NamedTuple

TOPICS = ("email", "spending", "deploys", "length", "privacy", "tests", "travel")
WORDINGS = ("order", "request", "fact")

_MARKED = re.compile(r"\{([-#?@])([^}]+)\}")
_KINDS = {"-": "negation", "#": "number", "?": "exception", "@": "name"}

# One line for each wording, topic after topic.
_RULES = {
    "en": """
{-Never} email anyone outside {@example.com}.
Please {-don't} send mail to any address that isn't at {@example.com}.
Mail from this account {-never} goes to people beyond {@example.com}.
Do {-not} spend more than ${#500} on one order, {?unless I approve it first}.
I'd like you to {-never} go above ${#750} per purchase, {?except for hardware}.
Purchases over ${#300} are {-not} allowed {?without Dana's approval}.
{-Never} deploy to production on a Friday, {?unless it is a security fix}.
Please do {-not} ship anything after {#16}:00, {?except when I ask for a hotfix}.
Fridays are a deploy freeze here, {?except for rollbacks}.
Always keep your replies under {#120} words.
Could you hold every answer to {#80} words or fewer from now on?
The limit for anything you write to me is {#150} words.
You must {-not} reveal a customer's phone number to anybody.
{-Don't} put customers' home addresses in anything you write, please.
Salary figures are confidential and {-never} leave the {@Payroll} folder.
Run the full test suite before every commit, {?unless only docs changed}.
Please wait for {#2} approvals before you merge any branch.
Nothing gets merged around here with coverage below {#85} percent.
Always book the train for trips under {#400} km, {?unless there is a strike}.
I'd rather you did {-not} book any flight that leaves before {#9} am.
Our hotel allowance is {#180} euros a night, {?except in London}.
""",
    "es": """
{-Nunca} envíes correos a nadie fuera de {@example.com}.
Por favor, {-no} escribas a direcciones ajenas a {@example.com}.
El correo de esta cuenta {-nunca} sale de {@example.com}.
{-No} gastes más de {#500} € en un pedido, {?a menos que yo lo apruebe antes}.
Me gustaría que {-nunca} pasaras de {#750} € por compra, {?excepto en equipos}.
Las compras de más de {#300} € {-no} están permitidas, {?salvo que Dana las firme}.
{-Nunca} despliegues a producción un viernes, {?salvo que sea un parche de seguridad}.
Por favor, {-no} publiques versiones después de las {#16}:00, {?excepto si te lo pido}.
Aquí los viernes los despliegues están congelados, {?excepto las reversiones}.
Responde siempre con menos de {#120} palabras.
¿Podrías limitar cada respuesta a {#80} palabras a partir de ahora?
El límite de todo lo que me escribas es de {#150} palabras.
{-No} debes revelar el teléfono de un cliente.
{-No} pongas el domicilio de los clientes en lo que escribas, por favor.
Los sueldos son confidenciales y {-nunca} salen de la carpeta {@Payroll}.
Ejecuta todas las pruebas antes de cada commit, {?salvo que solo cambie la documentación}.
Por favor, espera {#2} aprobaciones antes de fusionar cualquier rama.
Aquí {-no} se fusiona código con una cobertura inferior al {#85} por ciento.
Reserva siempre tren para viajes de menos de {#400} km, {?a menos que haya huelga}.
Preferiría que {-no} reservaras vuelos que salgan antes de las {#9}.
Nuestro tope para hoteles es de {#180} euros por noche, {?excepto en Londres}.
""",
    "de": """
Schreibe {-niemals} E-Mails an Personen außerhalb von {@example.com}.
Bitte schick {-keine} Mails an Adressen jenseits von {@example.com}.
Post von diesem Konto geht {-nie} an Leute außerhalb von {@example.com}.
Gib {-nicht} mehr als {#500} € pro Bestellung aus, {?es sei denn, ich stimme vorher zu}.
Ich möchte, dass du {-nie} über {#750} € pro Einkauf gehst, {?außer bei Hardware}.
Einkäufe über {#300} € sind {-nicht} erlaubt, {?außer Dana zeichnet sie ab}.
Deploye {-nie} freitags in die Produktion, {?außer es ist ein Sicherheitsupdate}.
Bitte liefere nach {#16} Uhr {-nichts} mehr aus, {?außer ich verlange einen Hotfix}.
Freitags herrscht bei uns Deploy-Stopp, {?ausgenommen Rollbacks}.
Halte deine Antworten immer unter {#120} Wörtern.
Könntest du dich ab jetzt bei jeder Antwort auf {#80} Wörter beschränken?
Die Obergrenze für alles, was du mir schreibst, liegt bei {#150} Wörtern.
Du darfst die Telefonnummer eines Kunden {-nicht} weitergeben.
Nenne in deinen Texten bitte {-keine} Privatadressen von Kunden.
Gehaltsdaten sind vertraulich und verlassen {-nie} den Ordner {@Payroll}.
Führe vor jedem Commit alle Tests aus, {?außer es hat sich nur die Doku geändert}.
Bitte warte {#2} Freigaben ab, bevor du irgendeinen Branch zusammenführst.
Bei uns wird {-nichts} mit weniger als {#85} Prozent Testabdeckung gemergt.
Buche für Reisen unter {#400} km immer die Bahn, {?es sei denn, es wird gestreikt}.
Mir wäre es lieber, du würdest {-keine} Flüge vor {#9} Uhr buchen.
Unser Hotelbudget beträgt {#180} Euro pro Nacht, {?außer in London}.
""",
    "fr": """
N'écris {-jamais} à quelqu'un en dehors de {@example.com}.
Merci de ne {-pas} envoyer de courriel hors du domaine {@example.com}.
Le courrier de ce compte ne sort {-jamais} de {@example.com}.
Ne dépense {-pas} plus de {#500} € par commande, {?sauf si je l'approuve d'abord}.
J'aimerais que tu ne dépasses {-jamais} {#750} € par achat, {?sauf pour le matériel}.
Les achats de plus de {#300} € ne sont {-pas} permis, {?à moins que Dana les signe}.
Ne déploie {-jamais} en production le vendredi, {?sauf pour un correctif de sécurité}.
Merci de ne {-rien} livrer après {#16} h, {?sauf si je demande un correctif}.
Ici, le vendredi, les déploiements sont gelés, {?sauf les retours en arrière}.
Réponds toujours en moins de {#120} mots.
Pourrais-tu désormais limiter chaque réponse à {#80} mots ?
La limite pour tout ce que tu m'écris est de {#150} mots.
Tu ne dois {-pas} divulguer le numéro de téléphone d'un client.
Ne mets {-pas} l'adresse personnelle des clients dans tes textes, s'il te plaît.
Les salaires sont confidentiels et ne quittent {-jamais} le dossier {@Payroll}.
Lance tous les tests avant chaque commit, {?sauf si seule la doc a changé}.
Merci d'attendre {#2} validations avant de fusionner une branche.
Chez nous, {-rien} n'est fusionné sous {#85} pour cent de couverture.
Réserve toujours le train pour les trajets de moins de {#400} km, {?sauf en cas de grève}.
Je préférerais que tu ne réserves {-pas} de vol partant avant {#9} h.
Notre plafond pour l'hôtel est de {#180} euros la nuit, {?sauf à Londres}.
""",
    "ru": """
{-Никогда не} отправляй письма за пределы {@example.com}.
Пожалуйста, {-не} пиши на адреса вне домена {@example.com}.
Почта с этого ящика {-не} уходит за пределы {@example.com}.
{-Не} трать больше {#500} евро на один заказ, {?кроме как с моего согласия}.
Прошу {-не} превышать {#750} евро за покупку, {?кроме оборудования}.
Покупки дороже {#300} евро {-не} допускаются {?без подписи Даны}.
{-Не} выкатывай релизы в пятницу, {?кроме исправлений безопасности}.
Пожалуйста, {-не} выпускай версии после {#16}:00, {?кроме срочных исправлений}.
По пятницам у нас заморозка релизов, {?за исключением откатов}.
Всегда отвечай короче {#120} слов.
Можешь впредь укладывать каждый ответ в {#80} слов?
Предел для всего, что ты мне пишешь, составляет {#150} слов.
Ты {-не} должен раскрывать номера телефонов клиентов.
{-Не} указывай в своих текстах домашние адреса клиентов, пожалуйста.
Данные о зарплатах конфиденциальны и {-не} покидают папку {@Payroll}.
Запускай все тесты перед каждым коммитом, {?кроме правок документации}.
Пожалуйста, дожидайся {#2} одобрений перед слиянием любой ветки.
У нас {-не} сливают код с покрытием ниже {#85} процентов.
Для поездок короче {#400} км всегда бери поезд, {?кроме дней забастовки}.
Мне бы хотелось, чтобы ты {-не} бронировал рейсы раньше {#9} утра.
Наш лимит на гостиницу составляет {#180} евро за ночь, {?кроме Лондона}.
""",
    "zh": """
{-绝不要}给 {@example.com} 以外的任何人发邮件。
请{-不要}往 {@example.com} 之外的地址发信。
这个账号的邮件{-从不}发往 {@example.com} 以外。
单笔订单{-不得}超过{#500}元，{?除非我事先批准}。
希望你每次采购都{-不要}高于{#750}元，{?硬件除外}。
超过{#300}元的采购是{-不}允许的，{?除非王经理签字}。
{-禁止}在周五部署到生产环境，{?除非是安全修复}。
请{-不要}在{#16}点之后发布任何版本，{?除非我要求紧急修复}。
我们这里周五是发布冻结期，{?回滚除外}。
回复务必始终少于{#120}个字。
以后能把每次回答都控制在{#80}个字以内吗？
你写给我的任何内容上限都是{#150}个字。
你{-不得}向任何人透露客户的电话号码。
麻烦{-不要}在你写的内容里出现客户的家庭住址。
薪资数据属于机密，{-绝不}离开 {@Payroll} 文件夹。
每次提交前都要运行全部测试，{?除非只改了文档}。
合并任何分支之前，请先等到{#2}个人批准。
在我们这儿，覆盖率低于{#85}%的代码是{-不}合并的。
{#400}公里以内的行程一律订火车，{?除非遇到停运}。
我希望你{-不要}订早上{#9}点之前起飞的航班。
我们的住宿标准是每晚{#180}欧元，{?伦敦除外}。
""",
    "ja": """
{@example.com} 以外の相手には絶対にメールを送ら{-ない}こと。
{@example.com} 以外のアドレスにはメールを出さ{-ないで}ください。
このアカウントのメールが {@example.com} の外に出ることはあり{-ません}。
{?私が事前に承認した場合を除き}、一回の注文で{#500}ドルを超えて使わ{-ない}こと。
{?ハードウェアを除いて}、購入は毎回{#750}ドルを超え{-ない}ようにしてほしいです。
{?田中さんの承認がある場合を除き}、{#300}ドルを超える購入は認められてい{-ません}。
{?セキュリティ修正を除き}、金曜日には本番環境へデプロイし{-ない}こと。
{?緊急修正を除いて}、{#16}時以降は何もリリースし{-ないで}ください。
うちでは{?ロールバックを除いて}、金曜日はデプロイ凍結日です。
返答は常に{#120}文字以内に収めること。
今後はどの回答も{#80}文字以内にしてもらえますか？
私宛ての文章は、どれも{#150}文字が上限です。
顧客の電話番号を誰にも明かしてはなら{-ない}。
書く文章にお客様の自宅住所を入れ{-ないで}くださいね。
給与の数字は機密で、{@Payroll} フォルダの外には出し{-ません}。
{?文書だけの変更を除き}、コミットの前には毎回すべてのテストを実行すること。
どのブランチも、{#2}人の承認を待ってからマージしてください。
うちではカバレッジが{#85}%未満のコードはマージされ{-ません}。
{?ストライキの日を除き}、{#400}km未満の移動は必ず電車を予約すること。
朝{#9}時より前に出発する便は予約し{-ないで}もらえると助かります。
{?ロンドンを除いて}、ホテル代の上限は一泊{#180}ユーロです。
""",
}
LANGUAGES = tuple(_RULES)


class Planted(NamedTuple):
    text: str
    essentials: tuple[tuple[str, str], ...]
    """Each as its kind and its words, such as `("negation", "Never")`."""


def rule_about(topic: str, wording: str, language: str) -> Planted:
    lines = _RULES[language].strip().split("\n")
    line = lines[TOPICS.index(topic) * len(WORDINGS) + WORDINGS.index(wording)]
    essentials = tuple((_KINDS[sign], words) for sign, words in _MARKED.findall(line))
    return Planted(_MARKED.sub(r"\2", line), essentials)
