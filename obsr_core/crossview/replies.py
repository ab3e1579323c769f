"""The letter that a reply chooses. Where the rules find none, or find two, there is none: nothing is guessed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from obsr_core.crossview.questions import LETTERS

_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(</\1>|\Z)|◁think▷.*?(◁/think▷|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(
    r"<answer>(.*?)(?:</answer>|\Z)|\\boxed\{(?:\\text\w*\{)?(.*?)\}|<\|begin_of_box\|>(.*?)<\|",
    re.DOTALL | re.IGNORECASE,
)
_FILLER = r"(?:\s+(?:definitely|clearly|probably|likely|most likely|therefore|thus|actually|then))*"
_NOUN = r"(?:answer|(?:correct|right|best|final) (?:option|choice|letter|response|one))\b"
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
_ALONE = re.compile(r"[\s#>_=→-]*(?i:(?:option|choice)\s+)?[(\[]?([A-Za-z])(?:[)\].:!_。]+(?:\s+(.*))?)?\s*")
_CLOSING_WORD = re.compile(
    r"(?i)^\W*(?:(?:final|conclusion|result|choice|option|therefore|thus|hence)[:,]|答案[是为:]+)"
)
# A bare letter below a finished sentence is the last word, whatever the reasoning has weighed.
_LAST_WORD = re.compile(r"[.!?]\s*\n\s*\(?[A-Z][).]*$")
# Second thoughts, at the start of a clause. They take back what was said before them.
_DOUBT = re.compile(
    r"(?i)(?<=[.!?,;…—\n])[ \t]*(?:(?:but|no|oh|ok|okay|however|now),? )?"
    r"(wait(?=\s*(?:[^\w\s]|$)| (?:no|a \w+|let|i|but|maybe|actually)\b)|hold on|hang on|hmm+|on second thought"
    r"|actually,? (?:no|wait)\b|scratch that|or (?:maybe|perhaps|is it)\b|that(?:'s| is| can't be) (?:wrong|not right)"
    r"|let(?: me|'s) (?:re-?(?:consider|think|check|examine|evaluate)|double.check|check|verify|think|look again)"
    r"|(?:but|however|although|actually)\W*$)"
)
_CONFIRMED = re.compile(r"(?i)(?:^|[.!?:…\n])\s*(?:yes\b|(?:this|that) confirms\b|confirmed\b)[^.?\n]*[.!]?\s*$")
_SUPPOSED = re.compile(r"(?i)\b(?:if|whether|suppose|unless)\s+(?:that\s+)?(?:the\s+)?$")
# A sentence about what would hold under another condition, with the condition before or after the choice.
_CONDITION = re.compile(
    r"(?i)\b(?:if|had (?:you|we|i|it|the)|were (?:you|we|i|it|the)|suppos(?:e|ing)|otherwise|in that case|unless)\b"
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_HEDGED = re.compile(r"(?i)\b(?:maybe|perhaps|possibly|at first|initially)\b[^.:\n]*$")
_GOES_ON = re.compile(r"[.!?\n]\s*\w+\W+\w")
_CONCLUSION = re.compile(r"(?im)^\W*(?:final )?answer\s*:|\bfinal answer\b")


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


def _label_alone(line: str, options: Sequence[str]) -> re.Match[str] | None:
    """Or with its own option's text."""
    if not (found := _ALONE.fullmatch(line[:400])):
        return None
    option = dict(zip(LETTERS, options, strict=False)).get(found[1].upper(), "")
    return found if (found[2] or "").strip(" .").lower() in ("", option.strip(" .").lower()) else None


def _on_last_line(text: str, options: Sequence[str]) -> str | None:
    """The end of a list of labels chooses nothing."""
    lines = list(filter(str.strip, text.splitlines()))
    if len(lines) < 2:
        return None
    if not (last := _label_alone(_CLOSING_WORD.sub("", unicodedata.normalize("NFKC", lines[-1])), options)):
        return None
    before = _ALONE.fullmatch(lines[-2][:400])
    follows_on = before and ord(before[1].upper()) + 1 == ord(last[1].upper())
    return None if follows_on and (last[2] or _label_alone(lines[-2], options)) else last[1].upper()


def _is_tentative(text: str, phrase: re.Match[str]) -> bool:
    """'If the answer is A' chooses nothing, nor does 'maybe the answer is A' where the reply goes on."""
    before, after = text[max(0, phrase.start() - 60) : phrase.start()], text[phrase.end() : phrase.end() + 400]
    return bool(_SUPPOSED.search(before) or (_HEDGED.search(before) and _GOES_ON.search(after)))


def _is_conditional(text: str, phrase: re.Match[str]) -> bool:
    """'If you were facing north, the answer would be D' says what the choice would be in another case."""
    start = _SENTENCE_END.split(text[max(0, phrase.start() - 200) : phrase.end()].rstrip())[-1]
    rest = _SENTENCE_END.split(text[phrase.end() : phrase.end() + 200])[0]
    return bool(_CONDITION.search(start) or ("would" in phrase[0].lower() and _CONDITION.search(rest)))


def _after(phrases: re.Pattern[str], text: str) -> list[str]:
    """What follows each phrase, the last first. A conditional one counts only where the reply states nothing else."""
    found = [phrase for phrase in phrases.finditer(text) if not _is_tentative(text, phrase)]
    plain = [phrase for phrase in found if not _is_conditional(text, phrase)]
    if not plain and _states_a_letter_first(text):
        return []
    return [text[phrase.end() :][:400] for phrase in reversed(plain or found)]


def _states_a_letter_first(text: str) -> bool:
    return bool(_leading_label(text, LETTERS) or _PHRASE.match(re.sub(r"(?i)^the\s+", "", text)))


def _by_mention(text: str, options: Sequence[str]) -> str | None:
    letters = LETTERS[: len(options)]
    marked = {
        m[1] or m[2] or m[3]
        for m in _mentions(text, r"(?m)\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b|^([A-Z])(?:[.)] |$)")
    }
    if len(marked & set(letters)) > 1:
        return None
    claim = opening[1] if (opening := _CLAIM.match(text)) else ""
    by_label = _leading_label(text, letters) or next(iter(marked & set(letters)), None)
    return by_label or _by_option_text(text, options) or _by_option_text(claim, options)


def _choice(text: str, options: Sequence[str], stated_only: bool = False) -> str | None:
    letters = LETTERS[: len(options)]
    if tags := list(_TAG.finditer(text)):
        return _stated(tags[-1][tags[-1].lastindex or 0], options)
    text = re.sub(r"'([A-Za-z]+)'|[{}]", r"\1", text).strip()
    # A phrase with a letter outranks one that is merely followed by an option's words.
    stated = _after(_PHRASE, text)
    lettered = [rest for rest in stated if _LABEL.match(rest)]
    letter = _on_last_line(text, options)
    if lettered and not (letter and _LAST_WORD.search(text[-400:])):
        return _leading_label(lettered[0], letters)
    if letter:
        return letter if letter in letters else None
    weak = [_leading_label(rest, letters) for rest in _after(_WEAK_PHRASE, text)]
    if letter := next(filter(None, [*(_stated(rest, options) for rest in stated), *weak]), None):
        return letter
    if stated_only or any(_is_tentative(text, phrase) for phrase in _PHRASE.finditer(text)):
        return None
    return _by_mention(text, options)


def _standing_choice(text: str, options: Sequence[str]) -> str | None:
    """After second thoughts, a choice has to be stated again or confirmed."""
    offered = "\n".join(options).lower()
    doubts = [doubt for doubt in _DOUBT.finditer(text) if doubt[1].lower() not in offered]
    if not doubts:
        return _choice(text, options)
    before, after = text[: doubts[-1].start()], text[doubts[-1].start() :]
    if letter := _choice(after, options, stated_only=True):
        return letter
    earlier = _choice(before, options)
    if earlier and _CONFIRMED.search(after):
        return earlier if _by_mention(after, options) in (None, earlier) else None
    return None if earlier else _choice(text, options)


def _is_concluded(text: str, letter: str, options: Sequence[str]) -> bool:
    """Whether an unfinished reply opens with this choice, or marks it as its conclusion."""
    opening = re.split(r"(?<=[.!?])\s", text)[0]
    if _HEDGED.search(opening.rstrip(".!?")):
        opening = ""
    opens = _leading_label(opening, LETTERS[: len(options)])
    if not opens and (_PHRASE.search(opening) or _WEAK_PHRASE.search(opening)):
        opens = _choice(opening, options, stated_only=True)
    return opens == letter or bool(_TAG.search(text) or _CONCLUSION.search(text))


def read_letter(reply: str, options: Sequence[str], cut_off: bool = False) -> str | None:
    # Some chat templates open the thinking block themselves.
    text = _THINKING.sub(" ", reply).rpartition("</think>")[2]
    text = re.sub(r"[*`$\"“”]|</s>|<end_of_utterance>|<\|im_end\|>|\x1b\[[\d;]*m", "", text).strip()
    if cut_off and _LAST_WORD.search(text[-400:]):
        # That letter may be the start of a sentence which was never written.
        text = text.rpartition("\n")[0].strip()
    letter = _standing_choice(text, options)
    return None if letter and cut_off and not _is_concluded(text, letter, options) else letter
