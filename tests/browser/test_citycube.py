import pytest
from playwright.sync_api import expect

from obsr_core.crossview import evaluations, sets
from obsr_core.storage import workspace
from tests.browser.driving import more, press, settle, visit

pytestmark = pytest.mark.browser


def test_take_the_quiz_find_the_human_baseline_and_tag_the_mistake(page, address):
    visit(page, f"{address}/citycube?tab=Quiz")
    page.get_by_role("textbox", name="Your name").fill("quiz test")
    page.keyboard.press("Enter")
    questions = sorted(sets.open_set(sets.BUILT_IN).questions, key=lambda q: workspace.fingerprint("quiz test", q.key))
    for done, question in enumerate(questions[:4]):
        expect(page.get_by_text(f"{done} of {len(questions)} answered")).to_be_visible()
        settle(page)
        expect(page.get_by_text(question.text)).to_be_visible()
        views = page.get_by_test_id("stMain").locator("img")
        expect(views).to_have_count(len(question.images))
        expect(views.last).to_have_js_property("naturalWidth", 512)
        right = question.letters.index(question.answer)
        page.locator(".st-key-quiz-options").get_by_role("radio").nth(right if done else right - 1).click()
        page.get_by_role("button", name="Answer", exact=True).dblclick(delay=100)
    expect(page.get_by_text(f"4 of {len(questions)} answered, 3 right")).to_be_visible()

    press(page, "Results", "radio")
    expect(page.get_by_text("Measured here on generated questions")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame").first).to_contain_text("75.0% (30 to 95)")
    more(page, "Mistakes")
    press(page, "Cross-view mismatch", "radio")
    expect(page.get_by_text("Tagged so far: Cross-view mismatch 1")).to_be_visible()
    assert evaluations.list_evaluations(sets.BUILT_IN)[0][0].tags() == {questions[0].key: "Cross-view mismatch"}

    more(page, "Delete")
    page.get_by_text("quiz test (person)").click()
    settle(page)
    press(page, "Delete their replies for good")
    expect(page.get_by_text("quiz test (person)")).to_have_count(0)
    assert evaluations.list_evaluations(sets.BUILT_IN) == ([], [])
