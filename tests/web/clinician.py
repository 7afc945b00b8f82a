"""What a clinician does in the workspace, in a test's words."""

JOHN = "patient/john-7f3c91"
MARY = "patient/mary-20b8"


def ask(page, question):
    page.get_by_role("textbox", name="Question").fill(question)
    press(page, "Ask")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def open_view(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def banner(page):
    return page.get_by_role("region", name="Patient", exact=True)


def last_exchange(page):
    return page.locator(".exchange").last


def highlighted(page):
    """The marked words of the open document, once there are any."""
    marks = page.locator(".pdf-text mark")
    marks.first.wait_for()
    return " ".join(" ".join(marks.all_text_contents()).split())
