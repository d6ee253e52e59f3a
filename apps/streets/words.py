import re
import unicodedata

# Letters that Unicode does not take apart.
PLAIN = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "\N{LATIN SMALL LETTER DOTLESS I}": "i"})


def folded(text: str) -> str:
    """Its words as people type them in a hurry: with no case, accents or punctuation."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return re.sub(r"[\W_]+", " ", letters.translate(PLAIN)).strip()
