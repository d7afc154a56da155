"""What people say when they want the browser. Model-labelled."""

from omni_core.tools import worked

BROWSING = (
    *worked(
        """
Open [example.com](url) in the browser. | Navigate to [www.example.com](url) in Chromium.
Go to [https://example.org/signup](url) and fill in the form. | Go to [https://example.net](url).
Use the browser to book a table at [https://example.net/reserve](url).
Navigate to [https://example.com/in](url) | Bring up [https://example.org/map](url) in a browser.
Load [https://example.com/cart](url) in the browser. | Browse to [example.org/help](url).
Take me to the website [example.net](url). | Open up [https://example.com/app](url).
Launch the browser and visit [https://example.org](url). | Head to [example.com](url) in a new tab.
Open example dot com in the browser. {url=example.com}
""",
        action="navigate",
    ),
    *worked(
        """
Take a screenshot of the website. | What's showing in the browser now? | Look at the page again.
Snapshot the current web page. | Show me the browser's page. | Which buttons are on this web page?
""",
        action="snapshot",
    ),
    *worked(
        """
Click the [login](element_id) button on that page. | Click the [Log in](element_id) button.
Press [Submit](element_id). | Tick the [terms](element_id) checkbox. | Click [Next](element_id).
Hit the [Accept](element_id) button in the browser. | Click on the [Contact us](element_id) link.
Follow the [pricing](element_id) link on the page. | Press the [Save](element_id) button.
Click [Send](element_id). | Click the [Buy](element_id) button.
Tap the [Continue](element_id) button on the page. | Click the [first link](element_id).
Press the [Search](element_id) button on this site.
""",
        action="click",
    ),
    *worked(
        """
Type [kim](text) into the [user](element_id) textbox. | Type [77](text) into the [PIN](element_id).
Enter [red shoes](text) in the [search](element_id) box on the page.
Fill in the [surname](element_id) field with [Okafor](text).
Put [jo@example.com](text) in the [address](element_id) field of the form.
Type [New York](text) into the [destination](element_id) field.
Choose [Large](text) in the [size](element_id) dropdown.
Type [2](text) into the [rooms](element_id) textbox.
""",
        action="type",
    ),
    *worked(
        """
Scroll down the web page. | Scroll down. | Scroll up a bit. {pixels=-600} | Keep scrolling.
Page down in the browser. | Move further down the page. | Scroll to the top. {pixels=-5000}
Scroll to the bottom of the site. {pixels=5000} | Scroll back up the page. {pixels=-600}
""",
        action="scroll",
    ),
    *worked(
        """
Drag the [slider](element_id) on the page to the right. {delta_x=100}
Drag the [price](element_id) handle 40 pixels left. {delta_x=-40}
""",
        action="drag",
    ),
    *worked(
        """
Go back to the previous page in the browser. | Go back a page. | Browser, back.
Hit the browser's back button. | Return to the last web page. | Back to the page before.
""",
        action="back",
    ),
    *worked(
        """
Close the browser window. | Quit the browser. | Shut Chromium down. | Close that web page.
I'm done with the browser, shut it. | Exit the browser. | Close the tab.
""",
        action="close",
    ),
)
