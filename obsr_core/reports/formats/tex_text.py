"""Any text as LaTeX that every engine compiles, with no package."""

import unicodedata

# pdfLaTeX stops at a character that its fonts lack, so there the code point stands in for it.
CHARACTER_MACRO = r"\providecommand{\obsrchar}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"
_SIGNS = {sign: f"\\{sign}" for sign in "#$%&_"} | {
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    # The end of the row before would take these for its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "²": r"\textsuperscript{2}",
    "³": r"\textsuperscript{3}",
    "–": "--",
    "—": "---",
    "’": "'",
    "“": "``",
    "”": "''",
    "−": "$-$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "°": r"$^\circ$",
    "µ": r"$\mu$",
    "μ": r"$\mu$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"$\dagger$",
    "©": r"\copyright{}",
    "£": r"\pounds{}",
    "€": r"\texteuro{}",
}
_SIGNS |= {
    letter: f"{{\\{name}}}"
    for letter, name in zip("ßøØłŁæÆœŒ\u0131", ("ss", "o", "O", "l", "L", "ae", "AE", "oe", "OE", "i"), strict=True)
}
_SIGNS |= {letter: rf"{{\fontencoding{{T1}}\selectfont {letter}}}" for letter in "ąĄęĘįĮųŲðÐđĐþÞ"}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)


def tex(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    # Two hyphens would be set as a dash.
    return "".join("-{}" if plain[place : place + 2] == "--" else _character(sign) for place, sign in enumerate(plain))


def _character(sign: str) -> str:
    if sign in _SIGNS:
        return _SIGNS[sign]
    if not sign.isprintable():
        return f"{{{code_point(sign)}}}"
    if sign.isascii():
        return sign
    letter, *accents = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and letter.isalpha() and accents and _ACCENTS.keys() >= set(accents):
        for accent in accents:
            letter = f"\\{_ACCENTS[accent]}{{{letter}}}"
        return f"{{{letter}}}"
    return rf"\obsrchar{{{sign}}}{{{ord(sign):04X}}}"


def code_point(sign: str) -> str:
    return f"[U+{ord(sign):04X}]"


def printed_length(text: str) -> int:
    """In characters, under pdfLaTeX."""
    return sum(len(code_point(sign)) if "obsrchar" in _character(sign) else 1 for sign in text)
