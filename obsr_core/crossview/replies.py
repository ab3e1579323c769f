"""The letter that a reply chooses. Where the rules find none, or find two, there is none: nothing is guessed."""

from __future__ import annotations

import re
from collections.abc import Sequence

from obsr_core.crossview.questions import LETTERS

_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(</\1>|\Z)|◁think▷.*?(◁/think▷|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(
    r"<answer>(.*?)(?:</answer>|\Z)|\\boxed\{(?:\\text\w*\{)?(.*?)\}|<\|begin_of_box\|>(.*?)<\|",
    re.DOTALL | re.IGNORECASE,
)
_FILLER = r"(?:\s+(?:definitely|clearly|probably|likely|most likely|therefore|thus|actually|then))*"
_NOUN = r"(?:answer|(?:correct|right|best|final) (?:option|choice))\b"
_VERB = r"(?:[^.\n:]{0,40}?\b(?:is|(?:would|should|must|will) be)\b|(?=\s*[:=-]))"
_CHOOSING = r"i(?: would|'d| will|'ll)? (?:choose|pick|select|go with)"
_PHRASE = re.compile(rf"\b(?:{_NOUN}{_VERB}|{_CHOOSING}){_FILLER}[\s:=-]*", re.IGNORECASE)
_WEAK_PHRASE = re.compile(rf"(?i)(?<!if )\b(?:it is|it's|so){_FILLER}\s+(?=(?-i:\(?[A-Z]\b))")
_NEGATED = r"(?i)(?:n't|\b(?:not|never|neither|nor|no|rather than|instead of|cannot|unable|whether))\b[^.,;:\n]*$"
_DENIED = r"(?i)\W*(?:is|was|would be|seems|can be)(?: not|n't| wrong| incorrect| unlikely| impossible| ruled out)"
# Words that look like options, and are none.
_IDIOMS = re.compile(
    r"(?i)<?\b(?:view|image|picture|frame|step)s? ?\d+>?|\ball right\b|\b(no) (?=\w)|\bis right\b(?=!)"
)
# "A" is an article, and "I" a pronoun, unless something marks them as a label.
_LABEL = re.compile(
    r"(?i:(?:option|choice)\s+)?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])(?=\s*(?:$|\n)|[.:)](?:\s|$))|([A-Z])(?=[,;!]|\s+[-–(])"
    r"|([B-HJ-Z])(?=\s)|(A)(?=\s+(?:is|because|since|as|or|and|based|given)\b))"
)
# An opening statement for which the rest of the reply gives reasons. Those may well mention other options.
_CLAIM = re.compile(r"([^.\n]*?)(?:,? because|\.\s+(?:This is (?:evident|because|clear)|This can be|Reason))")
_ALSO = re.compile(r"\s*(?:,|/|,?\s*(?:or|and))\s*\(?[A-HJ-Z]\b")


def _leading_label(text: str, letters: str) -> str | None:
    if not (label := _LABEL.match(text)) or _ALSO.match(text, label.end()) or re.match(_DENIED, text[label.end() :]):
        return None
    letter = label[label.lastindex or 0].upper()
    return letter if letter in letters else None


def _mentions(text: str, pattern: str) -> list[re.Match[str]]:
    """Matches that are neither negated nor denied."""
    return [
        found
        for found in re.finditer(pattern, text)
        if not re.search(_NEGATED, text[max(0, found.start() - 120) : found.start()])
        and not re.match(_DENIED, text[found.end() : found.end() + 30])
    ]


def _without_idioms(text: str, options: Sequence[str]) -> str:
    """The 'no' of 'no way' still negates what follows."""
    offered = "\n".join(options).lower()
    return _IDIOMS.sub(lambda idiom: idiom[0] if idiom[0].lower() in offered else " not " * bool(idiom[1]), text)


def _by_option_text(text: str, options: Sequence[str]) -> str | None:
    """Longest first, so that 'front left' does not also count as 'left'. It has to be the only one mentioned."""
    found = set()
    text = _without_idioms(text, options)
    for letter, option in sorted(zip(LETTERS, options, strict=False), key=lambda pair: -len(pair[1])):
        words = r"\s+".join(map(re.escape, option.strip().rstrip(".").split()))
        pattern = rf"(?{'i' * (len(option) > 1)}:(?<![\w-])(?<!\d[.,]){words}(?![\w-]|[.,]\d))"
        if words and _mentions(text, pattern):
            found.add(letter)
        text = re.sub(pattern, "…", text) if words else text
    return found.pop() if len(found) == 1 else None


def _stated(text: str, options: Sequence[str]) -> str | None:
    """What directly follows an answer tag or phrase."""
    text = text.strip()
    return _leading_label(text, LETTERS[: len(options)]) or _by_option_text(re.split(r"[.,;]\s|\n", text)[0], options)


def read_letter(reply: str, options: Sequence[str]) -> str | None:
    letters = LETTERS[: len(options)]
    # Some chat templates open the thinking block themselves.
    text = _THINKING.sub(" ", reply).rpartition("</think>")[2]
    text = re.sub(r"[*`$\"“”]|</s>|<end_of_utterance>", "", text).strip()
    if tags := list(_TAG.finditer(text)):
        return _stated(tags[-1][tags[-1].lastindex or 0], options)
    text = re.sub(r"'([A-Za-z]+)'|[{}]", r"\1", text).strip()
    # A phrase with a letter outranks one that is merely followed by an option's words.
    stated = [text[found.end() :][:400] for found in _PHRASE.finditer(text)][::-1]
    if lettered := [rest for rest in stated if _LABEL.match(rest)]:
        return _leading_label(lettered[0], letters)
    weak = [_leading_label(text[found.end() :][:400], letters) for found in _WEAK_PHRASE.finditer(text)][::-1]
    if letter := next(filter(None, [*(_stated(rest, options) for rest in stated), *weak]), None):
        return letter
    marked = {
        m[1] or m[2] or m[3]
        for m in _mentions(text, r"(?m)\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b|^([A-Z])[.)] ")
    }
    if len(marked & set(letters)) > 1:
        return None
    claim = opening[1] if (opening := _CLAIM.match(text)) else ""
    by_label = _leading_label(text, letters) or next(iter(marked & set(letters)), None)
    return by_label or _by_option_text(text, options) or _by_option_text(claim, options)
