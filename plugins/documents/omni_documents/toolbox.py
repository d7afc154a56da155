"""The tools that search and look into documents."""

import itertools
from collections.abc import Sequence
from pathlib import PurePath
from typing import Annotated, Any

from omni_core.contracts import Document, Excerpt, Toolbox, ToolContext, tool
from omni_core.errors import InvalidInput
from omni_documents.attached import Attached
from omni_documents.contents import DATA_SUFFIXES, MAX_PAGES, Contents
from omni_documents.folders import Folders
from omni_documents.passages import passages
from omni_documents.reading import Files, naming

Result = dict[str, Any]
File = Annotated[str, "its name; leave it out for the one that is attached", range(300)]


class DocumentTools(Toolbox):
    def __init__(self, files: Files, attached: Attached, folders: Folders) -> None:
        self._files = files
        self._attached = attached
        self._folders = folders

    @tool(
        "read",
        untrusted=True,
        timeout_s=120,
        examples=(
            "search my documents for the boiler warranty",
            "what does my lease say about pets",
            "look in my documents for the policy number",
            "which of my documents mentions the merger",
            "according to my contract, how many days of leave do I get",
            "find the part of the contract about notice",
            "check my papers for when the passport expires",
            "what does the manual say about descaling",
            "what does my warranty say about water damage",
            "what does the policy say about theft",
            "is there anything in my documents about the pension",
            "search my PDFs for the invoice total",
            "find the clause about subletting in the agreement",
            "what does the report say about costs",
            "look through my paperwork for the account number",
            "do my documents mention a deadline",
            "where in the PDF does it talk about refunds",
            "check the contract for the start date",
        ),
    )
    async def document_search(
        self,
        context: ToolContext,
        query: Annotated[str, "what to look for", range(1, 500)],
        max_results: Annotated[int, range(1, 9)] = 5,
    ) -> Result:
        """Find passages in the user's documents: attached files and indexed folders."""
        who, hurry = context.principal, context.live
        may_read = self._folders.open_to(who) and await self._folders.all()
        if not (context.documents or may_read):
            return {"results": [], "note": "No document is attached, and no folder is indexed."}
        attached = await self._attached.search(who, context.documents, query, hurry=hurry)
        indexed = await self._folders.search(query, max_results, hurry=hurry) if may_read else []
        pairs = itertools.zip_longest(attached, (hit.excerpt for hit in indexed))
        most = min(max_results, 2) if hurry else max_results
        return _results([*filter(None, itertools.chain(*pairs))][:most])

    @tool(
        "read",
        untrusted=True,
        timeout_s=90,
        examples=(
            "show the first ten rows of sales.csv",
            "what columns does the spreadsheet have",
            "how many rows are in that table",
            "get the value at server.port in the YAML",
            "list the keys in the JSON data",
        ),
    )
    async def structured_read(
        self,
        context: ToolContext,
        file: File = "",
        path: Annotated[str, "a table's column, or keys such as a.b[0]", range(300)] = "",
        max_rows: Annotated[int, range(1, 201)] = 50,
        skip_rows: Annotated[int, range(10**8)] = 0,
    ) -> Result:
        """Read rows or values from an attached or indexed CSV, TSV, JSON or YAML file."""
        document = await self._named(context, file, DATA_SUFFIXES)
        with naming(document.name):
            found = await self._files.look(document, path, skip_rows, max_rows)
        return {"file": document.name, **found}

    @tool(
        "read",
        untrusted=True,
        slow=True,
        timeout_s=600,
        demand="standard",
        examples=(
            "run OCR on the scanned PDF",
            "OCR pages 30 to 35 of that scan",
            "the text in this PDF is garbled, use OCR on it",
        ),
    )
    async def ocr_pdf(
        self,
        context: ToolContext,
        file: File = "",
        first_page: Annotated[int, range(1, MAX_PAGES + 1)] = 1,
        max_pages: Annotated[int, range(1, 51)] = 20,
    ) -> Result:
        """Read pages of an attached or indexed PDF by OCR, even if they have text of their own."""
        document = await self._named(context, file, (".pdf",))
        wanted = range(first_page, first_page + max_pages)
        with naming(document.name):
            contents = await self._attached.scan(context.principal, document, wanted)
        read = Contents([each for each in contents.sections if each.page in wanted])
        return {"pages": contents.pages, **_results(passages(document.name, read))}

    async def _named(self, context: ToolContext, name: str, suffixes: Sequence[str]) -> Document:
        def meant(document: Document) -> bool:
            if name:
                return name.casefold() in (document.name.casefold(), _stem(document))
            return document.name.lower().endswith(tuple(suffixes))

        if attached := next(filter(meant, reversed(context.documents)), None):
            return attached
        may_read = name and self._folders.open_to(context.principal)
        if may_read and (indexed := await self._folders.document(name)):
            return indexed
        names = ", ".join(document.name for document in context.documents) or "none"
        raise InvalidInput(f"There is no such file. Those attached are: {names}.")


def _stem(document: Document) -> str:
    return PurePath(document.name).stem.casefold()


def _results(excerpts: Sequence[Excerpt]) -> Result:
    return {"results": [{"citation": e.citation, "text": e.text.strip()} for e in excerpts]}
