"""Any text as LaTeX that every engine compiles, with no package."""

import unicodedata

_MACRO_NAME = r"\obsrchar"
# pdfLaTeX stops at a character that its fonts lack, so there the code point stands in for it.
_MACRO_DEFINITION = [
    "% pdfLaTeX prints a code point for a character that it lacks. XeLaTeX and LuaLaTeX use your font.",
    r"\providecommand{\obsrchar}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}",
]
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_"},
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
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "°": r"$^\circ$",
    "µ": r"$\mu$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"$\dagger$",
    "‡": r"$^\ddagger$",
    "©": r"\copyright{}",
    "£": r"\pounds{}",
    "€": r"\texteuro{}",
}
_LATIN_LETTERS = {
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "Ø": r"{\O}",
    "ł": r"{\l}",
    "Ł": r"{\L}",
    "æ": r"{\ae}",
    "Æ": r"{\AE}",
    "œ": r"{\oe}",
    "Œ": r"{\OE}",
    "\N{LATIN SMALL LETTER DOTLESS I}": r"{\i}",
    **{letter: rf"{{\fontencoding{{T1}}\selectfont {letter}}}" for letter in "ąĄęĘįĮųŲðÐđĐþÞ"},
}
# Those for which LaTeX has a command. It is the letter's name, as Unicode spells it but for lambda.
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING CEDILLA}": "c",
}


def tex(text: str) -> str:
    r"""Return LaTeX that prints the text on one line. A file that holds it needs its `macro_definitions`.

    >>> print(tex("ridge_λ & 5%"))
    ridge\_$\lambda$ \& 5\%
    """
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    parts = []
    for index, character in enumerate(plain):
        if plain.startswith("--", index):
            # Two hyphens would be set as a dash.
            parts.append("-{}")
        else:
            parts.append(_character(character))
    return "".join(parts)


def macro_definitions(source: str) -> list[str]:
    """Return the lines that have to stand before some LaTeX from `tex`. Most text needs none."""
    return list(_MACRO_DEFINITION) if _MACRO_NAME in source else []


def code_point(character: str) -> str:
    """Return what is printed for a character that a font lacks."""
    return f"[U+{ord(character):04X}]"


def printed_length(text: str) -> int:
    """Return the number of characters that pdfLaTeX prints for the text."""
    length = 0
    for character in text:
        is_lacking = _MACRO_NAME in _character(character)
        length += len(code_point(character)) if is_lacking else 1
    return length


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if character in _LATIN_LETTERS:
        return _LATIN_LETTERS[character]
    if character in _GREEK:
        return _greek_letter(character)
    if not character.isprintable():
        return f"{{{code_point(character)}}}"
    if character.isascii():
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and accents and _ACCENTS.keys() >= set(accents):
        for accent in accents:
            letter = f"\\{_ACCENTS[accent]}{{{letter}}}"
        return f"{{{letter}}}"
    return f"{_MACRO_NAME}{{{character}}}{{{ord(character):04X}}}"


def _greek_letter(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    if letter.isupper():
        name = name.capitalize()
    return f"$\\{name}$"
