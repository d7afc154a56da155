from rigs.browser import accessibility_faults


def test_a_page_needs_no_token_and_is_sent_once(site):
    page = site.http.get("/", headers={"Authorization": ""})
    assert page.headers["Content-Encoding"] == "gzip"
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert site.http.get("/", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304


def test_only_the_static_files_are_served(site):
    assert site.http.get("/static/lib/dom.js").headers["Content-Type"].startswith("text/javascript")
    for name in ("%2e%2e/pages.py", "lib", "nothing.js"):
        assert site.http.get(f"/static/{name}").status_code == 404


def test_the_token_leaves_the_address_and_outlives_a_reload(site, browser):
    page = browser.open(site.link)
    model = "import('/static/lib/api.js').then(m => m.api('/api/status')).then(s => s.model)"
    assert page.evaluate(model) == "tiny"
    assert page.url == f"{site.url}/"
    page.reload()
    assert page.evaluate(model) == "tiny"
    assert not accessibility_faults(page)
