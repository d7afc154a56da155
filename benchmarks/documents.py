"""Questions about a 200-page PDF, and the speed of reading, OCR, embedding and batches.

python benchmarks/documents.py find      is the right page put before the model?
python benchmarks/documents.py answer    does the model answer, and is the right page cited?
python benchmarks/documents.py command   `omni ask --attach`, from a cold start
python benchmarks/documents.py speed     reading, OCR and embedding
python benchmarks/documents.py batch     `omni ask --batch`, with each recipe

The PDF is Python's language reference, with model-written facts set into it.
"""

import argparse
import io
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import jiwer
import PIL.Image
import pypdfium2
from harness import processor
from omni_documents.reading import Files

from omni_core import profile
from omni_core.contracts import (
    OWNER,
    Document,
    EmbeddingModel,
    Message,
    Prompt,
    Recalled,
    TextDelta,
    Turn,
)
from omni_core.home import Home
from omni_core.models import TerminalProgress
from omni_core.runtime import Runtime
from omni_core.turn import Pipeline

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from rigs.documents import long_pdf, pdf

PROFILE = """
[assistant]
temperature = 0
max_tokens = 60

[plugins]
llm_llamacpp.model = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
embed_minilm = {}
ocr_rapid = {}
documents = {}
"""
# A fact, a question in its words, one in other words, and what the answer must hold.
FACTS = [
    line.split(" / ")
    for line in """\
The north gate opens with the code 7731. / What code opens the north gate? / Which digits unlock the entrance? / 7731
The boiler warranty expires in March 2031. / When does the boiler warranty expire? / Until when is the furnace guaranteed? / 2031
Invoices are approved by Dana Whitlock. / Who approves invoices? / Who signs off on bills? / Whitlock
Staff receive 27 days of annual leave. / How many days of annual leave do staff receive? / How much holiday do employees get? / 27
The backup server is located in Tallinn. / Where is the backup server located? / Which city hosts the spare machine? / Tallinn
Visitors must park behind the bakery. / Where must visitors park? / Where do guests leave their cars? / bakery
The monthly rent is 1,840 euros. / What is the monthly rent? / How much does the tenant pay? / 840
The default timeout for this function is 45 seconds. / What is the default timeout? / How long does it wait before giving up? / 45
The module was first written by Ingrid Solheim. / Who first wrote the module? / Who is the original author? / Solheim
The canteen serves lunch from 11:45. / When does the canteen serve lunch? / What time can I eat at midday? / 11:45
Dogs are allowed only on Fridays. / When are dogs allowed? / Which day may I bring my pet? / Friday
The maximum length of a class name is 212 characters. / What is the maximum length of a class name? / How long can a class be named at most? / 212
""".splitlines()  # noqa: E501
]
PAGES = [150, *random.Random(7).sample([n for n in range(1, 201) if n != 150], len(FACTS) - 1)]
REVIEWS = {
    "The kettle boils quickly and looks great on the counter.": "praise",
    "It stopped working after two days and nobody answers the phone.": "complaint",
    "Does this come in a larger size?": "question",
    "Delivery took three weeks and the box was crushed.": "complaint",
    "Best headphones I have owned, and the battery lasts all week.": "praise",
    "Can I return it if I lose the receipt?": "question",
    "The zip broke the first time I wore it.": "complaint",
    "Friendly staff, and they fixed my bike in ten minutes.": "praise",
}


def manual():
    return long_pdf({page: fact for page, (fact, *_) in zip(PAGES, FACTS, strict=True)})


@asynccontextmanager
async def running(folder, *roles):
    home = Home.find()
    runtime = Runtime(profile.load(str(folder / "p.toml"), home), home, given=[TerminalProgress()])
    parts = [runtime.get(role) for role in roles]
    async with runtime.running():
        yield parts


def omni(folder, *arguments):
    command = [sys.executable, "-m", "omni_core", *arguments, "--profile", folder / "p.toml"]
    began = time.monotonic()
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.strip(), time.monotonic() - began


async def question(folder, options, answering):
    document = Document("manual.pdf", manual())
    async with running(folder, Pipeline) as (pipeline,):
        for column, kind in ((1, "same words"), (2, "other words")):
            found, right, cited, seconds = 0, 0, 0, []
            asked = list(zip(PAGES, FACTS, strict=True))[options.skip :][: options.count]
            for page, fact in asked:
                turn = Turn(Prompt((Message("user", fact[column], (document,)),)), OWNER)
                said, began = "", time.monotonic()
                async with pipeline.run(turn) as events:
                    async for event in events:
                        if isinstance(event, Recalled):
                            found += any(
                                fact[0] in " ".join(e.text.split()) for e in event.excerpts
                            )
                            if not answering:
                                break
                        said += event.text if isinstance(event, TextDelta) else ""
                seconds.append(time.monotonic() - began)
                right += fact[3].lower() in said.rpartition("\n\n")[0].lower()
                cited += f"Source: manual.pdf, page {page}." in said
                if answering:
                    print(f"  {fact[column]} {said!r}", file=sys.stderr)
            print(
                f"{kind}: shown {found} of {len(asked)}"
                + f", right {right}, cited with its page alone {cited}" * answering
                + f"; first {seconds[0]:.2f} s, median {statistics.median(seconds):.2f} s"
                + f", slowest {max(seconds):.2f} s"
            )


async def find(folder, options):
    await question(folder, options, answering=False)


async def answer(folder, options):
    await question(folder, options, answering=True)


async def command(folder, options):
    (folder / "manual.pdf").write_bytes(manual())
    said, seconds = omni(folder, "ask", FACTS[0][1], "--attach", folder / "manual.pdf")
    print(f"{said}\n{seconds:.1f} s")


async def speed(folder, options):
    data = manual()
    pictures = [page.render(150 / 72).to_pil() for page in list(pypdfium2.PdfDocument(data))[:3]]
    for index, picture in enumerate(pictures):  # as a scanner would leave them
        picture.rotate(1, fillcolor="white").convert("L").save(jpeg := io.BytesIO(), "JPEG")
        pictures[index] = PIL.Image.open(jpeg)
    scanned = Document("scan.pdf", pdf(*pictures))
    async with running(folder, Files, EmbeddingModel) as (files, embedder):
        unread = await files.read(scanned)
        began = time.monotonic()
        pages = [each.text for each in (await files.read(Document("a.pdf", data))).sections]
        print(f"reading {len(pages)} pages: {time.monotonic() - began:.2f} s")

        began = time.monotonic()
        read = [each.text for each in (await files.scan(scanned, unread, unread.scans)).sections]
        seconds = (time.monotonic() - began) / len(read)
        truth, got = ([" ".join(t.split()) for t in texts[: len(read)]] for texts in (pages, read))
        print(f"OCR: {seconds:.1f} s a page, character error rate {jiwer.cer(truth, got):.1%}")

        began = time.monotonic()
        tokens = sum([(await embedder.embed_whole(page)).tokens for page in pages[:40]])
        print(f"embedding: {tokens / (time.monotonic() - began):,.0f} tokens a second")


async def batch(folder, options):
    (file := folder / "reviews.txt").write_text("\n".join(REVIEWS))
    labels = ", ".join(dict.fromkeys(REVIEWS.values()))
    recipes = {"classify": labels, "translate": "French", "rewrite": "formally", "summarise": ""}
    for recipe, detail in recipes.items():
        said, seconds = omni(folder, "ask", "--batch", file, "--recipe", recipe, detail)
        print(f"{recipe}: {len(REVIEWS)} texts in {seconds:.1f} s, from a cold start\n{said}\n")
        if recipe == "classify":
            right = sum(map(str.__eq__, said.split("\n"), REVIEWS.values()))
            print(f"{right} match the model-labelled answers\n")


def main():
    parts = {each.__name__: each for each in (find, answer, command, speed, batch)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--skip", type=int, default=0, help="facts to pass over")
    parser.add_argument("--count", type=int, default=len(FACTS), help="facts to ask about")
    options = parser.parse_args()
    print(processor())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "p.toml").write_text(PROFILE)
        anyio.run(parts[options.part], Path(folder), options)


if __name__ == "__main__":
    main()
