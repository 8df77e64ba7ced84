"""Names a text's script, and compares texts in languages that we have no lists for."""

import unicodedata
from collections import Counter

import regex

from langchain_memento.language.splitting import query_terms, terms

LATIN = "LATIN"

_LETTERS_READ = 200
_JAPANESE_GRAMMAR = regex.compile(r"\p{Hiragana}+")

# For each script, everyday sentences with no common subject. A model that finds them alike
# cannot read the script. The names are the first words of Unicode's names for the letters.
UNRELATED = {
    LATIN: (
        "Mein Fahrrad hat einen platten Reifen",
        "Wie lange muss ein Ei kochen?",
        "Die Miete ist am Montag fällig",
        "Kissani nukkuu koko päivän",
        "Milloin juna lähtee asemalta?",
        "Unohdin salasanani eilen",
    ),
    "CYRILLIC": ("Моя кошка спит весь день", "Когда отходит поезд?", "Я забыл свой пароль"),
    "GREEK": ("Κοιμάται πολύ η γάτα μου", "Πότε φεύγει το τρένο;", "Ξέχασα τον κωδικό μου"),
    "ARABIC": ("قطتي تنام طوال اليوم", "متى يغادر القطار؟", "نسيت كلمة المرور"),
    "HEBREW": ("החתול שלי ישן כל היום", "מתי הרכבת יוצאת?", "שכחתי את הסיסמה שלי"),
    "DEVANAGARI": ("मेरी बिल्ली दिन भर सोती है", "ट्रेन कब छूटती है?", "मैं अपना पासवर्ड भूल गया"),
    "BENGALI": ("আমার বিড়াল সারাদিন ঘুমায়", "ট্রেন কখন ছাড়ে?", "আমি পাসওয়ার্ড ভুলে গেছি"),
    "THAI": ("แมวของฉันนอนทั้งวัน", "รถไฟออกกี่โมง", "ฉันลืมรหัสผ่าน"),
    "HANGUL": ("우리 고양이는 하루 종일 잔다", "기차는 언제 와요?", "비밀번호를 잊어버렸어요"),
    "HIRAGANA": ("うちの猫は一日中寝ています", "電車は何時に出ますか", "パスワードを忘れました"),
    "CJK": ("我的猫整天都在睡觉", "火车什么时候出发", "我忘记了我的密码"),
}  # fmt: skip


def script(text: str) -> str:
    """The script of most of the text's first letters, such as "GREEK"."""
    if text.isascii():
        return LATIN
    letters = [letter for letter in text[:_LETTERS_READ] if letter.isalpha()]
    scripts = Counter(unicodedata.name(letter, LATIN).split()[0] for letter in letters)
    if scripts["HIRAGANA"] or scripts["KATAKANA"]:  # Japanese mixes three scripts
        scripts["HIRAGANA"] += scripts.pop("KATAKANA", 0) + scripts.pop("CJK", 0)
    return max(scripts, key=scripts.__getitem__, default=LATIN)


def shared_share(query: str, text: str) -> float:
    """The share of the query's terms that the text holds, where longer terms count more.

    In every language the commonest words are short, so length stands in for a stop list.
    """
    wanted = [term for term in query_terms(query) if not _JAPANESE_GRAMMAR.fullmatch(term)]
    held = set(terms(text))
    return sum(len(term) for term in wanted if term in held) / max(sum(map(len, wanted)), 1)
