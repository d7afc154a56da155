"""Gathering the text of a tree of markup into sections."""

from omni_core.media import tidy
from omni_documents.contents import Section, section_name


class Outline:
    def __init__(self, page: int | None = None) -> None:
        self._parts: list[tuple[str, int | None, list[str]]] = [("", page, [])]

    def begin(self, place: str = "", page: int | None = None) -> None:
        self._parts.append((place, page, []))

    def heading(self, words: str) -> None:
        if words.strip():
            self.begin(section_name(tidy(words)))

    def write(self, text: str) -> None:
        if text:
            self._parts[-1][2].append(text)

    def sections(self) -> list[Section]:
        found = []
        for place, page, pieces in self._parts:
            lines = (" ".join(line.split()).rstrip("| ") for line in "".join(pieces).split("\n"))
            if text := "\n".join(filter(None, lines)):
                found.append(Section(tidy(text), place, page))
        return found
