"""Numbers as people and spreadsheets write them: 1234.5, 1.234,5, $1,234.50 or 12%."""

import re

_UNIT = re.compile(r"\s*([%$€£¥])\s*")
_TRUTHS = {"true": 1.0, "false": 0.0}
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(inf(inity)?|(([1-9]\d{{0,2}}([{group}\s'\u2019]\d{{3}})+|\d+)([{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(e[-+]?\d+)?)",
        re.IGNORECASE,
    )
    for decimal, group in (".,", ",.")
}


def read_number(text: str, decimal: str) -> float | None:
    """The value of `text`, or None if it is not a number with this decimal mark."""
    bare = _UNIT.sub("", text.strip().replace("\u2212", "-"), count=1)
    if bare.startswith("(") and bare.endswith(")"):  # an accountant's minus
        bare = "-" + bare[1:-1]
    if not _NUMBER[decimal].fullmatch(bare):
        return _TRUTHS.get(bare.lower())
    value = float(re.sub(rf"[^\w{decimal}+-]", "", bare).replace(",", "."))
    return value / 100 if "%" in text else value


def unit(text: str) -> str:
    return match[1] if (match := _UNIT.search(text)) else ""


def looks_numeric(text: str) -> bool:
    return read_number(text, ".") is not None or read_number(text, ",") is not None
