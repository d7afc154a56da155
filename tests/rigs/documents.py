"""Documents, made by the libraries that people's programs use to write them."""

import io
import textwrap
from pydoc_data.topics import topics

import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

PAGE_CHARS = 2000


def pdf(*pages, **options):
    """Each page is text, a picture that fills it, or a function that draws on it."""
    canvas = Canvas(file := io.BytesIO(), invariant=True, **options)
    for page in pages:
        if isinstance(page, str):
            text = canvas.beginText(50, 790)
            text.setFont("Helvetica", 10)
            text.textLines([line for part in page.split("\n") for line in textwrap.wrap(part, 95)])
            canvas.drawText(text)
        elif callable(page):
            page(canvas)
        else:
            canvas.setPageSize(size := (page.width / 2, page.height / 2))
            canvas.drawImage(ImageReader(page), 0, 0, *size)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def scan(text, size=(520, 120)):
    picture = PIL.Image.new("L", size, "white")
    PIL.ImageDraw.Draw(picture).text((20, 30), text, "black", PIL.ImageFont.load_default(26))
    return picture


def long_pdf(facts, pages=200):
    """Python's language reference, with each fact in the middle of the page that is its key."""
    prose = " ".join(
        " ".join(dict.fromkeys(topics.values())).encode("ascii", "ignore").decode().split()
    )
    texts = []
    for number in range(1, pages + 1):
        text = (prose * 2)[(number * PAGE_CHARS) % len(prose) :][:PAGE_CHARS]
        before, after = text[: PAGE_CHARS // 2], text[PAGE_CHARS // 2 :]
        middle = f". {facts[number]} " if number in facts else ". "
        texts.append(before + (after.replace(". ", middle, 1) if ". " in after else middle + after))
    return pdf(*texts)
