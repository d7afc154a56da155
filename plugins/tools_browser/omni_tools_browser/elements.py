"""The element map: what can be used on a page, with ids that never change their meaning."""

import json
import re
from contextlib import suppress
from importlib.resources import files

import attrs
import cattrs
from omni_tools_web import WebError
from playwright.async_api import ElementHandle, Error, Frame, JSHandle, Page

from omni_core.errors import InvalidInput
from omni_tools_browser.settings import Settings

MAX_FRAMES = 6
_SURVEY = files("omni_tools_browser").joinpath("survey.js").read_text()


@attrs.frozen
class Element:
    number: int
    role: str
    name: str
    state: str

    @property
    def label(self) -> str:
        return f"e{self.number} {self.role} {json.dumps(self.name, ensure_ascii=False)}"

    def __str__(self) -> str:
        return (f"{self.label} ({self.state})" if self.state else self.label)[:500]


@attrs.define
class Survey:
    url: str
    title: str
    status: int
    text: str
    unlisted: int
    below: bool
    elements: list[Element]


@attrs.frozen
class Target:
    element: Element
    handle: ElementHandle
    surveyor: JSHandle

    async def objections(self) -> str:
        found = await self.surveyor.evaluate("(s, element) => s.objections(element)", self.handle)
        return " ".join(found)


class ElementMap:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._next = 1
        self._surveyors: dict[Frame, JSHandle] = {}
        self._listed: dict[str, tuple[Element, JSHandle]] = {}

    async def refresh(self, page: Page, containing: str = "") -> Survey:
        self._listed = {}
        self._surveyors = {f: s for f, s in self._surveyors.items() if not f.is_detached()}
        whole = await self._survey(page.main_frame, containing, self._settings.max_elements)
        for frame in [frame for frame in page.frames if frame.parent_frame][:MAX_FRAMES]:
            with suppress(Error):  # frames come and go
                if not frame.url.startswith(("http", "about:s")):
                    continue
                if await (await frame.frame_element()).is_visible():
                    room = self._settings.max_elements - len(whole.elements)
                    part = await self._survey(frame, containing, room)
                    whole.elements += part.elements
                    whole.unlisted += part.unlisted
                    whole.text = f"{whole.text}\n{part.text}".strip()
        whole.text = whole.text[: self._settings.max_text_chars]
        return whole

    async def find(self, element_id: str | None) -> Target:
        if not element_id or not element_id.strip():
            raise InvalidInput("Give the element_id of one of the elements.")
        if listed := self._lookup(element_id.strip().casefold()):
            element, surveyor = listed
            with suppress(Error):  # its document has gone
                found = await surveyor.evaluate_handle("(s, n) => s.find(n)", element.number)
                if handle := found.as_element():
                    return Target(element, handle, surveyor)
        raise InvalidInput("That element_id is stale or unknown. Use one from this list.")

    def _lookup(self, wanted: str) -> tuple[Element, JSHandle] | None:
        """Small models also give the whole line, or the name, or words that only one name has."""
        listed, words = self._listed.values(), _words(wanted) - {"the"}
        named = [each for each in listed if each[0].name.casefold() == wanted] or [
            each for each in listed if words and words <= _words(f"{each[0].name} {each[0].role}")
        ]
        if re.match(r"e\d+\b", wanted):
            return self._listed.get(wanted.split()[0])
        return named[0] if len(named) == 1 else None

    async def _survey(self, frame: Frame, containing: str, room: int) -> Survey:
        request = {
            "next": self._next,
            "maxElements": room,
            "maxChars": self._settings.max_text_chars,
            "containing": containing.strip().lower(),
        }
        surveyor = await self._surveyor(frame)
        try:
            found = await surveyor.evaluate("(s, request) => s.survey(request)", request)
            survey = cattrs.structure(found, Survey)
        except cattrs.BaseValidationError:
            raise WebError("The page's scripts keep it from being read.") from None
        del survey.elements[room:]
        for element in survey.elements:
            self._listed[f"e{element.number}"] = element, surveyor
            self._next = max(self._next, element.number + 1)
        return survey

    async def _surveyor(self, frame: Frame) -> JSHandle:
        if surveyor := self._surveyors.get(frame):
            with suppress(Error):  # it went with the frame's last document
                await surveyor.evaluate("() => 0")
                return surveyor
        self._surveyors[frame] = await frame.evaluate_handle(_SURVEY)
        return self._surveyors[frame]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
