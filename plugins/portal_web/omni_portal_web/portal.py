"""The frontend that serves the app, and prints its link."""

from urllib.parse import quote

from anyio.abc import TaskGroup
from omni_api_http.server import HttpApi

from omni_core.activity import Activity, Notice
from omni_core.contracts import Frontend
from omni_core.control import Tokens
from omni_portal_web.pages import Pages

SOURCE = "portal_web"


class Portal(Frontend):
    def __init__(self, api: HttpApi, pages: Pages, tokens: Tokens, activity: Activity) -> None:
        self._api = api
        self._tokens = tokens
        self._activity = activity
        pages.add("/", "index.html")

    async def start(self, tasks: TaskGroup) -> None:
        link = f"{self._api.url}/#token={quote(self._tokens.owner_token, safe='')}"
        self._activity.publish(SOURCE, Notice(f"Open the portal: {link}", secret=True))
