import random

import pytest
from playwright.sync_api import expect
from rigs.house import call, model
from rigs.portal import ask, attach, button, picture

from omni_core.contracts import TextDelta, ThinkingDelta, Toolbox, tool

MARKUP = """<script>window.ran = 1</script><img src=x onerror="window.ran = 1">"""
HOSTILE = f"""{MARKUP}

[a](javascript:window.ran=1) [b](JaVaScRiPt:window.ran=1) [c](data:text/html,x) [d](/centre)
![e](https://pictures.example/leak.png) <a href="https://f.example">f</a>

| {MARKUP} |
|---|
| <b>g</b> |

```{MARKUP.replace(" ", "")}
{MARKUP}
```"""
RENDER = """async (texts) => {
  const { showMarkdown } = await import("/static/markdown/view.js");
  return texts.map((text) => {
    const [whole, streamed] = [document.createElement("div"), document.createElement("div")];
    showMarkdown(whole, text);
    for (let end = 0; end < text.length + 3; end += Math.ceil(text.length / 20) || 1) {
      showMarkdown(streamed, text.slice(0, end));
    }
    showMarkdown(streamed, text);
    const same = whole.isEqualNode(streamed);
    for (const each of whole.querySelectorAll("button")) each.remove();
    const links = [...whole.querySelectorAll("a")].map((link) => link.getAttribute("href"));
    const html = whole.innerHTML.replace(/ (class|tabindex|title|target|rel)="[^"]*"/g, "");
    return { same, links, html, text: whole.textContent };
  });
}"""
EXAMPLES = {
    "**a** *b* _c_ ~~d~~ `e*`": "<p><strong>a</strong> <em>b</em> <em>c</em> <del>d</del> "
    "<code>e*</code></p>",
    "***a*** **b *c* d**": "<p><strong><em>a</em></strong> <strong>b <em>c</em> d</strong></p>",
    "**a** and **b**": "<p><strong>a</strong> and <strong>b</strong></p>",
    "`a` and `b`": "<p><code>a</code> and <code>b</code></p>",
    r"2 * 3 * 4, 2*3*4, a_b_c, \*d\*": "<p>2 * 3 * 4, 2*3*4, a_b_c, *d*</p>",
    "# a\nb\n\n> c\n\n---": "<h2>a</h2><p>b</p><blockquote><p>c</p></blockquote><hr>",
    "3. a\n   - b\n\n4. c": '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li>'
    "<li><p>c</p></li></ol>",
    "```py\n# a\n\n*b*": "<div><div><span>py</span></div><pre><code># a\n\n*b*</code></pre></div>",
    "a | b\n-|-:\n1 \\| 2 | 3": '<div><table><thead><tr><th style="text-align: start;">a</th>'
    '<th style="text-align: end;">b</th></tr></thead><tbody><tr><td style="text-align: start;">'
    '1 | 2</td><td style="text-align: end;">3</td></tr></tbody></table></div>',
    "See http://a.example/b.": '<p>See <a href="http://a.example/b">http://a.example/b</a>.</p>',
}


@pytest.fixture(scope="module")
def render(serving, chromium):
    with serving() as site:
        page = chromium.open(site.link)
        yield lambda texts: page.evaluate(RENDER, list(texts))


def test_markdown_is_rendered(render):
    assert [each["html"] for each in render(EXAMPLES)] == list(EXAMPLES.values())


def test_any_text_loses_no_word_and_streams_to_the_same_page(render):
    marks = [*"*_`~[]()|>#-\\<: \n\n", "**", "```", "1. ", "- ", "|-|", "\n  ", "](javascript:"]
    chance = random.Random(8)
    texts = ["".join(chance.choices([*marks, *"ééé"], k=chance.randrange(60))) for _ in range(300)]
    texts += ["> " * 3000 + "é", "- " * 3000 + "é", "*é " * 3000, "[é" * 3000, "`" * 3000 + " é`"]
    for text, shown in zip(texts, render(texts), strict=True):
        assert shown["same"] and not shown["links"], text
        assert shown["text"].count("é") == text.count("é"), text


def test_the_words_of_a_model_a_tool_and_a_file_stay_text(serving, browser):
    class Post(Toolbox):
        @tool("read", untrusted=True, examples=("read the post.", "read the post aloud."))
        async def read_post(self, box: str):
            """Read the post."""
            return {MARKUP: HOSTILE}

    with serving(Post()) as site:
        reply = [ThinkingDelta(HOSTILE), TextDelta(HOSTILE)]
        site.language.reply = model(call("read_post", box=MARKUP), reply)
        page, asked = browser.open(site.link), []
        page.on("request", lambda request: asked.append(request.url))
        button(page, "Tools").click()
        ask(page, "Read the post.")
        expect(page.locator(".receipt")).to_contain_text(MARKUP)
        attach(
            page, picture(f"{MARKUP.replace('/', '')}.png"), ("a.svg", "image/svg+xml", b"<svg/>")
        )
        ask(page, HOSTILE)

        thread = page.locator(".thread")
        expect(thread.locator(".markdown").first).to_contain_text(MARKUP)
        expect(thread.locator("script, b, img:not([src^='blob:'])")).to_have_count(0)
        links = thread.locator("a").evaluate_all("(all) => all.map((link) => link.href)")
        assert set(links) == {"https://pictures.example/leak.png", "https://f.example/"}
        assert all(url.removeprefix("blob:").startswith(site.url) for url in asked)
        assert page.evaluate("window.ran") is None

        # Even a mistake in the portal's own code could not make markup, or fetch from elsewhere.
        assert not browser.faults
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>'")
        with page.expect_console_message(lambda message: "img-src" in message.text):
            page.evaluate("new Image().src = 'https://pictures.example/leak.png'")
        browser.faults.clear()
