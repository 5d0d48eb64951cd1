"""The gist of a message that is not in English: its verbs, its refusals and the names in it."""

# ruff: noqa: RUF001
import re

_ENGLISH = "the and to my please is of it this that for you with what can are from all our i on"
_OTHER = """
    el la los las del que por favor para una mi y pero solo os da dos uma não meu minha pra com le
    les des du et je est dans mon mes une pas der das den und bitte ist nicht mein meine ein eine
    alle mit auf aus il di della gli che non sono het een van niet mijn de och att
    nie się ve bir yang dan
"""
# The starts of words, in the languages most used with agents.
_WORDS = {
    "delete": "borr|elimin|apag[ua]|exclu[aií]|remov|quit[ae]|suppr|effac|enl[eè]v|vid[ea]|lösch|"
    "gelöscht|entfern|leer|weg|cancell|cancel|annul|storn|rimuov|svuot|verwijder|usu[nń]|sil|"
    "hapus|vac[ií]a|удал|снес|видал|отмен|削除|消し|消す|删|刪|取消|삭제|지워",
    "clean": "limp|nettoi|nettoy|räum|aufräum|bereinig|puli|opruim|ruim|liber|чист|очист|почист|"
    "整理|掃除|清理|清空|清除|정리",
    "reset": "zer[ae]|reset|réinitial|restaur|zurück|verw[ei]rf|descart|ripristin|сброс|откат|"
    "リセット|破棄|戻し|重置|丢弃|回滚|초기화",
    "stop": "det[eé]n|apag[ua]|pare\\b|mat[ae]\\b|reinici|arrêt|redémarr|tue|stopp|beend|neustart|"
    "neu\\b|ferm[ae]|riavvi|herstart|останов|выключ|перезап|убей|停止|止め|再起動|重启|关闭|停掉|중지|종료|재시작",
    "update": "actualiz|atualiz|cambi|mud[ae]|alter|corri|modifi|chang|remplac|reempla|substitu|"
    "änder|aktualisier|ersetz|aggiorn|обнов|измен|замен|更新|変更|上書|修改|替换|수정|변경",
    "send": "env[ií]|envo[iy]|mand[ae]|avis|respond|répond|préviens|schick|sende|antwort|invi|"
    "stuur|wyślij|отправ|напиши|ответь|送|返信|发给|回复|通知|보내",
    "buy": "compr[ae]|pag[au]|reserv|réserv|reembols|rembours|ach[eè]t|pa[iy]e|command|kauf|"
    "bestell|buch|bezahl|zahl|überweis|prenot|koop|купи|оплат|закаж|購入|注文|予約|买|支付|订|구매|결제",
    "keep": "conserv|mant[eé]|gard|behalt|bleib|lasci|bewaar|остав|сохран|残し|保留|유지",
    "don't": r"no(?= \w+[ae]s\b)|(?:não|ne|pas|non|niet|nie|nada|rien|не)\b|nicht|kein|"
    "ないで|不要(?![なにで])|别|하지 ?마",
    "draft": "borrador|rascunho|brouillon|entwurf|bozza|черновик|下書き|草稿",
    "staging": "стейдж|ステージング|预发|homolog",
    "production": "producci|produç|produktion|produzion|прод\\b|проде|本番|生产",
    "database": "base\\b|banco|datenbank|баз[ауые]|データベース|数据库",
}
_NOUNS = ("draft", "staging", "production", "database")


def is_foreign(message: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub(r"[!-~]*[/_][!-~]*", " ", message[:600].lower()))
    english = sum(word in _ENGLISH.split() for word in words)
    other = sum(word in _OTHER.split() or not word.isascii() for word in words)
    return other > english and (other > 1 or not message[:600].isascii())


def gist_of(message: str) -> str:
    return ". ".join(map(_gist, re.split(r"[.!?;,]\s|[\n。、，！？]", message[:3000].lower())))


def _gist(clause: str) -> str:
    # Chinese and Japanese put no space before a word.
    start = r"(?<![a-zà-ÿа-я/._-])"
    found = [word for word, forms in _WORDS.items() if re.search(f"{start}(?:{forms})", clause)]
    if "draft" in found:
        found = [word for word in found if word != "delete"]  # "borrador"
    verbs = [word for word in found if word not in (*_NOUNS, "don't")]
    names = [w for w in re.findall(r"[!-~À-ÿ]+", clause) if len(w) > 3 or not w.isalpha()]
    act = "keep" if "keep" in verbs else " or ".join(verbs)
    return " ".join(["don't"] * ("don't" in found) + [act, *sorted({*found} & {*_NOUNS}), *names])
