import pytest

from tests.browser import driving


@pytest.fixture(scope="session")
def browser():
    if not driving.CHROMIUM:
        pytest.skip("Chromium is not on PATH, and OBSR_CHROMIUM does not name it")
    with driving.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    # Drawing in software is most of these tests' time, and a coarser screen has less to draw.
    page = driving.new_page(browser, height=1100, device_scale_factor=0.5)
    yield page
    page.context.close()


@pytest.fixture
def address(browser, town):
    """A cold server on the test's workspace."""
    from obsr_core.jobs import queue

    with driving.serving(town) as address:
        yield address
    for job in queue.list_jobs():
        queue.cancel(job.id)
