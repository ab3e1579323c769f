import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from obsr_core.cli import app
from obsr_core.crossview import sets
from obsr_core.crossview.replies import read_letter

OPTIONS = ["left", "front left", "A tall tower", "None"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        (" (c) ", "C"),
        ("A.", "A"),
        ("**D**", "D"),
        ("B) front left", "B"),
        ("The answer is definitely B, since D is far.", "B"),
        ("not A, it is C", "C"),
        ("The answer is A. Wait, no. Final answer: **C**", "C"),
        ("The answer is A because it is near.", "A"),
        ("The correct option is:\n\n(B) front left", "B"),
        ("<think>The answer is A.</think>D", "D"),
        ("The answer is A?</think>\nB", "B"),
        ("I would say A, but <answer>b</answer>", "B"),
        (r"So \boxed{C}", "C"),
        ("(A) is wrong, so (B).", "B"),
        ("It is at the front left.", "B"),
        ("A tall tower.", "C"),
        ("The answer is a tall tower.", "C"),
        ("None", "D"),
        ("It is on the left. This is because none is nearer.", "A"),
        ("Answer: B\nThis answer is based on the left side.", "B"),
        ("Answer: B. If it is C, the tower would be hidden.", "B"),
        ("A is unlikely, so B.", "B"),
        ("B can be ruled out, so C.", "C"),
        ('```json\n{"answer": "B"}\n```', "B"),
        ("The answer is 'B'.", "B"),
        ("The answer is B, I think.", "B"),
        ("The answer is A based on view 2.", "A"),
        ("I can't tell from the images you sent whether it moved left", None),
        ("A tall building.", None),
        ("The answer is a building.", None),
        ("I cannot tell.", None),
        ("E", None),
        ("The answer is E, on the left.", None),
        ("The answer is A or B.", None),
        ("A, B", None),
        ("The answer is not A.", None),
        ("A is wrong.", None),
        ("It is not on the left.", None),
        ("Either (A) or (C).", None),
        ("A. left\nB. front left\nC. A tall tower\nD. None", None),
        ("It is left of a tall tower.", None),
        ("<think>The answer is B", None),
        ("", None),
        ("The tower is not on the left.\n\nB", "B"),
        ("It stands left of a tall tower.\n**D**", "D"),
        ("A tower is hidden.\r\n(c).\r\n", "C"),
        ("(A) fits view 1, and (B) both views.\n### Option B", "B"),
        ("A. left is too far.\nC. A tall tower is hidden.\n\nB. front left", "B"),
        ("The road turns, so A is out of sight.\nD", "D"),
        ("Answer: C\nThe others are\nA", "C"),
        ("One might think the answer is A. View 2 shows otherwise.\nB", "B"),
        ("The left is out.\nFinal: B", "B"),
        ("The left is out.\nTherefore, (C).", "C"),
        ("The left is out.\n答案\uff1aB", "B"),
        ("It is on the left.\nE", None),
        ("A\nB\nC\nD", None),
        ("Maybe the answer is A. But wait", None),
        ("Maybe the answer is A. However, the second view shows", None),
        ("The answer is A. Hmm, let me look at the left", None),
        ("The answer is A. But", None),
        ("The answer is (A). Wait, in view 2 the", None),
        (r"\boxed{A}. Hold on, the", None),
        ("If the answer is A, the camera would", None),
        ("Maybe the answer is A. But wait, it is nearer.\nB", "B"),
        ("The answer is A. Wait, no, it is C.", "C"),
        ("The answer is A. Let me double-check the views. Yes, that holds.", "A"),
        ("The answer is B. Cars wait there, and people wait.", "B"),
        ("Let me think. Hmm, it is on the front left.", "B"),
        ("Perhaps the answer is B.", "B"),
        ("Answer: B. If you were facing view1, the answer would be D.", "B"),
        ("B. If you were facing view1, the answer would be D.", "B"),
        ("The answer is C. The answer would be A if the camera faced north.", "C"),
        ("The answer is C.\nOtherwise, the correct option would be (A).", "C"),
        ("Had you turned round, the answer would be A. The answer is D.", "D"),
        ("If you stand at view 1 and face the tower, the answer is D.", "D"),
        ("The correct letter is B.", "B"),
        ("The correct one is (C).", "C"),
    ],
)
def test_a_reply_is_read_by_the_rules(reply, letter):
    assert read_letter(reply, OPTIONS) == letter


@pytest.mark.parametrize(
    ("reply", "options", "letter"),
    [
        ("There is no way to tell.", ["Yes", "No"], None),
        ("No, it is hidden.", ["Yes", "No"], "B"),
        ("Looking at view 2, there are three.", ["2", "3"], None),
        ("It is in view 2.", ["View 1", "View 2"], "B"),
        ("All right, let me look.", ["left", "right"], None),
    ],
)
def test_a_stray_word_is_no_answer(reply, options, letter):
    assert read_letter(reply, options) == letter


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("B. The tower stands in", "B"),
        ("The answer is B because the tower", "B"),
        ("It is near.\nAnswer: B\nTo expl", "B"),
        ("View 1 has a tower on the left, and in", None),
        ("Take view 1. There the answer is A. In view 2", None),
        ("Let us go through them.\nA", None),
        ("The options are:\nA", None),
        ("Answer: B\nThe tower is near.\nA", "B"),
    ],
)
def test_a_reply_that_ran_out_of_tokens_counts_only_if_it_had_concluded(reply, letter):
    assert read_letter(reply, OPTIONS, cut_off=True) == letter


def test_an_option_is_no_second_thought():
    assert read_letter("B. Wait", ["Cross", "Wait"]) == "B"


@pytest.mark.parametrize("ending", ["{}", "**{}**", "{}.", "({})"])
def test_every_built_in_reasoning_with_its_letter_below_is_right(ending):
    for question in sets.open_set(sets.BUILT_IN).questions:
        reply = f"{question.reasoning}\n\n{ending.format(question.answer)}"
        assert read_letter(reply, question.options) == question.answer


def test_a_number_is_not_found_inside_another():
    assert read_letter("There are 12.", ["1", "2", "12"]) == "C"
    assert read_letter("About 2.5", ["2", "5"]) is None


@given(st.text("ABCEI abc().:\n*<>answer", max_size=60))
def test_only_the_questions_own_letters_are_read(reply):
    assert read_letter(reply, ["x+", "(y"]) in (None, "A", "B")


def test_real_replies_are_mostly_read_and_hardly_ever_against_the_record(real_data):
    pairs = []
    for file in sorted((real_data / "vlm_replies").glob("*.json")):
        done = CliRunner().invoke(app, ["crossview", "read-replies", str(file), "--options", "left,right", "--json"])
        recorded = json.loads(file.read_text())
        pairs += zip(
            json.loads(done.stdout), (row["prediction"][1] for row in recorded["val"] + recorded["test"]), strict=True
        )
    pairs = [(ours, theirs) for ours, theirs in pairs if theirs != "Z"]
    assert sum(ours is not None for ours, _ in pairs) / len(pairs) >= 0.82
    assert sum(ours not in (None, theirs) for ours, theirs in pairs) / len(pairs) < 0.01
