"""Text that names one of a few things: a category or a class."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from graphgps_dgtat.data.own.table import fold, listing

log = logging.getLogger(__name__)


def learn_names(column: str, texts: Sequence[str], codes: np.ndarray, exact: bool) -> list[str]:
    """The sorted names among ``texts[codes]``, in which an empty text is no name.

    Unless ``exact``, spellings that fold alike are one name, written in the commonest way.
    """
    counts = np.bincount(codes, minlength=len(texts)).tolist()
    spellings: dict[str, list[str]] = {}
    for count, text in sorted(zip((-count for count in counts), texts, strict=True)):
        if text and count:
            spellings.setdefault(text if exact else fold(text), []).append(text)
    merged = [" = ".join(alike) for alike in spellings.values() if len(set(alike)) > 1]
    if merged:
        log.warning(
            "Column %r: read %s; to keep them apart, list the column in dgtat.table.categorical",
            column,
            listing(merged),
        )
    return [spellings[key][0] for key in sorted(spellings)]


def case_matters(texts: Sequence[str]) -> list[str]:
    """The texts that differ from another only in letter case, and may yet mean something else.

    ``Red`` and ``RED`` are one word. ``Co`` and ``CO``, or ``AaBb`` and ``aabb``, are codes.
    """
    spellings: dict[str, set[str]] = {}
    for text in texts:
        spellings.setdefault(fold(text), set()).add(text.rstrip("."))

    def is_word(key: str, alike: set[str]) -> bool:
        usual = all(
            text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in alike
        )
        letters = "".join(filter(str.isalpha, key))
        code = (len(letters) <= 2 and key not in ("no", "ok")) or re.fullmatch(r"((.)\2)+", letters)
        return usual and not code

    doubtful = (a for key, a in spellings.items() if len(a) > 1 and not is_word(key, a))
    return sorted(text for alike in doubtful for text in alike)


def look_up(names: Sequence[str], texts: Sequence[str], exact: bool) -> np.ndarray:
    """The position of each text among ``names``, or -1."""
    key = str if exact else fold
    positions = {key(name): position for position, name in enumerate(names)}
    return np.array([positions.get(key(text), -1) for text in texts], dtype=np.int64)


def whole_number(text: str) -> str:
    """``"3.0"`` is ``"3"``: pandas writes whole numbers so once their column has a gap."""
    whole = text.removesuffix(".0")
    return whole if whole.removeprefix("-").isdecimal() else text
