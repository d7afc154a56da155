"""The real command and the official clients, on real models."""

import base64
import json

import httpx
import numpy as np
import ollama
import openai
import pytest
from rigs.documents import long_pdf, pdf, scan
from rigs.process import omni, running_omni

PROFILE = """
[assistant]
temperature = 0
max_tokens = 40

[plugins.llm_llamacpp]
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
quantization = "Q8_0"

[plugins]
embed_minilm = {}
ocr_rapid = {}
documents = {}
api_http = {}
"""


@pytest.fixture(scope="module")
def real(new_home):
    with running_omni(home := new_home(), PROFILE) as running:

        def run(*arguments):
            return omni(home, *arguments, "--profile", running.profile)

        headers = {"Authorization": f"Bearer {running.token}"}
        with (
            httpx.Client(
                base_url=running.url, headers=headers, timeout=120, trust_env=False
            ) as run.http,
            ollama.Client(running.url, headers=headers, trust_env=False) as run.ollama,
            openai.OpenAI(
                base_url=f"{running.url}/v1",
                api_key=running.token,
                max_retries=0,
                http_client=openai.DefaultHttpxClient(trust_env=False),
            ) as run.openai,
        ):
            yield run


def test_omni_ask_answers_from_page_150_of_200(real, tmp_path):
    (file := tmp_path / "manual.pdf").write_bytes(long_pdf({150: "The gate code is 7731."}))
    done = real("ask", "What is the gate code?", "--attach", file)
    assert "7731" in done.stdout and "Source: manual.pdf, page 150" in done.stdout, done


def test_a_scan_sent_by_openais_client_is_read_and_labelled(real):
    data = base64.b64encode(pdf(scan("The parcel weighs 48 kilograms."))).decode()
    file = {"filename": "scan.pdf", "file_data": f"data:application/pdf;base64,{data}"}
    parts = [
        {"type": "text", "text": "What does the parcel weigh?"},
        {"type": "file", "file": file},
    ]
    reply = real.openai.chat.completions.create(
        model="m", messages=[{"role": "user", "content": parts}]
    )
    said = reply.choices[0].message.content
    assert "48" in said and said.endswith("Source: scan.pdf (text read by OCR), page 1.")


def test_a_model_that_cannot_see_is_given_a_pictures_text(real, tmp_path):
    scan("The train leaves from platform 14.").save(file := tmp_path / "sign.png")
    asked = {
        "role": "user",
        "content": "Which platform does the train leave from?",
        "images": [file],
    }
    said = real.ollama.chat("m", [asked]).message.content
    assert "14" in said and said.endswith("Source: picture 1 (text read by OCR).")


def test_the_adapters_documents_field(real):
    def send(data, **about):
        document = {"data": base64.b64encode(data).decode(), **about}
        message = {"role": "user", "content": "Which city is Zoë in?", "documents": [document]}
        return real.http.post(
            "/api/chat", json={"model": "m", "stream": False, "messages": [message]}
        )

    reply = send("name;city\r\nZoë;Lisbon\r\n".encode("cp1252"), mime_type="text/csv").json()
    assert "Lisbon" in reply["message"]["content"] and reply["message"]["untrusted"]
    assert "document 1.csv, row 2" in reply["message"]["content"]
    refused = send(pdf("Secret", encrypt="password"), name="tax.pdf")
    assert refused.status_code == 415 and "tax.pdf: The PDF is encrypted" in refused.json()["error"]


def test_a_folder_is_searched_by_meaning(real, tmp_path):
    (tmp_path / "a.txt").write_text("The puppy needs its injections in May.")
    (tmp_path / "b.txt").write_text("The mortgage rate is fixed until 2031.")
    assert real("documents", "add", tmp_path).stdout == f"{tmp_path}: 2 files.\n"
    found = json.loads(real("documents", "search", "dog vaccination", "--json").stdout)
    assert found[0]["citation"] == f"{tmp_path.name}/a.txt, line 1"


def test_a_batch_is_classified_into_its_labels(real, tmp_path):
    (file := tmp_path / "reviews.csv").write_text("id,text\n7,I love it\n8,It broke at once\n")
    done = real("ask", "--batch", file, "--recipe", "classify", "praise, complaint", "--json")
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["id"] for each in results] == ["7", "8"], done
    assert {each["text"] for each in results} <= {"praise", "complaint"}


def test_a_recipe_gives_its_text_alone(real, tmp_path):
    (file := tmp_path / "lines.txt").write_text("The dog is asleep.")
    done = real("ask", "--batch", file, "--recipe", "rewrite")
    assert "dog" in done.stdout and "{" not in done.stdout, done


def test_the_official_clients_get_the_same_embeddings(real):
    texts = ["The dog is asleep.", "A puppy naps.", "Shares fell."]
    theirs, ours = (
        real.openai.embeddings.create(model="m", input=texts),
        real.ollama.embed("m", texts),
    )
    rows = np.array([each.embedding for each in theirs.data])
    assert rows.shape == (3, 384) and rows[0] @ rows[1] > 0.5 > 0.2 > rows[0] @ rows[2]
    assert np.allclose(rows, ours.embeddings) and np.allclose(np.linalg.norm(rows, axis=1), 1)
    assert theirs.usage.prompt_tokens == ours.prompt_eval_count == 7 + 7 + 5
    plain = real.openai.embeddings.create(model="m", input=texts[0], encoding_format="float")
    assert np.allclose(
        [plain.data[0].embedding, real.ollama.embeddings("m", texts[0]).embedding], rows[0]
    )


def test_all_of_a_long_text_is_embedded_and_what_cannot_be_is_refused(real):
    texts = ["Shares fell. " * 100 + "A puppy naps. " * 200, "A puppy naps.", "Shares fell."]
    reply = real.ollama.embed("m", texts)
    long, puppy, shares = np.array(reply.embeddings)
    assert reply.prompt_eval_count > 1300 and long @ puppy > long @ shares
    with pytest.raises(ollama.ResponseError, match="over 40,000 characters"):
        real.ollama.embed("m", "a " * 20_001, truncate=False)
    for cause, asked in {
        "token ids": {"input": [[1, 2]]},
        "384 dimensions": {"input": "a", "dimensions": 8},
        "is empty": {"input": ["a", ""]},
    }.items():
        with pytest.raises(openai.APIStatusError, match=cause):
            real.openai.embeddings.create(model="m", **asked)
