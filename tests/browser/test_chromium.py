def test_the_browser_runs_modules_and_takes_clicks(page):
    page.set_content(
        """<button>before</button>
        <script type="module">document.body.onclick = (event) => event.target.append(" after")</script>"""
    )
    page.get_by_role("button").click()
    assert page.get_by_role("button").inner_text() == "before after"
