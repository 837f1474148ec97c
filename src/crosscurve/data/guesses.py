"""Signs that a column is not a measurement or a category: identifiers, dates and prose."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from crosscurve.data.cells import Words, matches
from crosscurve.data.limits import MAX_LEVELS
from crosscurve.data.numbers import Numbers
from crosscurve.data.table import Floats

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key)$|^id[\W_]|^(index|idx|row|no\.?|nr\.?|#|unnamed: 0)$)"
    r"|(?i:(row|serial|account|customer|case|record|phone)[\W_]?(number|num|no)$)"
    r"|[a-z](Id|ID)$|编号|序号"
)
_DATE_NAME = re.compile(r"(?i:(^|[\W_])date|timestamp|epoch|_at$)|Date|日期")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?(?i:[ap]m)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?"
_DAYS = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/]\d{1,2}[-/](\d\d|\d{4})",
    r"\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d",
    r"(19|20)\d\d[-/](0[1-9]|1[0-2])",
    r"\d{4}年\d{1,2}月(\d{1,2}日)?",
    rf"\d{{1,2}}[-/ ]?{_MONTH}[-/, ]*\d{{2,4}}",
    rf"{_MONTH} (\d{{1,2}},? )?\d{{4}}",
)
_DATE = rf"([A-Za-z]{{3,9}},? )?({'|'.join(_DAYS)})([T, ]+{_TIME})?|{_TIME}"
# As 20240131, as Excel's days since 1900, and as seconds or milliseconds since 1970.
_DATE_RANGES = ((19000101, 21001231), (2e4, 6e4), (3e8, 4e9), (3e11, 4e12))
_FEWEST_TO_JUDGE = 8
# Without spaces, a word is about two characters of Chinese or Japanese, or five of these scripts.
_UNSPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[\p{{Han}}\p{{Hiragana}}]{{1,2}}|[{_UNSPACED}]{{1,5}}|[^\s\p{{Han}}{_UNSPACED}]+"


def is_mostly_numbers(numbers: Numbers) -> bool:
    """Whether any words among the numbers are slips, rather than levels such as "3+"."""
    if not numbers.stray_cells:
        return True
    known = numbers.values[~np.isnan(numbers.values)]
    share = len(known) / (len(known) + numbers.stray_cells)
    varied = len(pd.unique(known)) > 5 * numbers.stray_words
    return share >= 0.95 or (varied and (share >= 0.8 or numbers.stray_words <= 3))


def is_numeric_identifier(values: Floats, name: str) -> bool:
    """Whole numbers that count the rows, or that hardly repeat and are named as an identifier."""
    whole = _whole_numbers(values)
    if len(whole) < _FEWEST_TO_JUDGE:
        return False
    span = whole.max() - whole.min() + 1
    # Half is enough, since a table may hold each of its rows twice.
    if 2 * span < len(whole):
        return False
    distinct = len(pd.unique(whole))
    if _ID_NAME.search(name) and distinct >= 0.5 * len(whole):
        return True
    steps = np.diff(whole)
    # A count that starts again is a row number if it starts from 0 or 1; else it may be a year.
    if np.mean(steps == 1) >= 0.9 and distinct >= len(whole) * (0.5 if whole[0] <= 1 else 0.9):
        return True
    # Measurements this close together would repeat; shuffled or filtered row numbers do not.
    room = 3 if (steps > 0).all() else 1.1
    return distinct == len(whole) >= 30 and span <= room * len(whole)


def is_numeric_date(values: Floats, name: str) -> bool:
    if not _DATE_NAME.search(name) or not len(whole := _whole_numbers(values)):
        return False
    return any(low <= whole.min() and whole.max() <= high for low, high in _DATE_RANGES)


def is_date(words: Words) -> bool:
    counts = words.counts
    if not matches(words.values, r".*\d\d.*").any():  # far cheaper than the full pattern
        return False
    return bool(counts[matches(words.values, _DATE)].sum() >= 0.9 * counts.sum())


def is_prose(words: Words) -> bool:
    distinct, filled = len(words.values), words.counts.sum()
    if distinct < _FEWEST_TO_JUDGE or (distinct <= MAX_LEVELS and 2 * distinct < filled):
        return False
    tokens = pc.count_substring_regex(words.values, _WORD)
    return bool(pc.mean(tokens).as_py() >= 4)


def is_identifier(words: Words, name: str) -> bool:
    share = 0.5 if _ID_NAME.search(name) else 0.9
    distinct = len(words.values)
    return bool(distinct >= _FEWEST_TO_JUDGE and distinct >= share * words.counts.sum())


def _whole_numbers(values: Floats) -> Floats:
    """The known values if all are whole, or else none."""
    if (np.modf(values[:100])[0] > 0).any():  # spares most columns a full pass
        return values[:0]
    known = values[np.isfinite(values)]
    return known if (known == np.round(known)).all() and (abs(known) < 1e30).all() else known[:0]
