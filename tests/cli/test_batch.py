"""`omni ask --batch`, on a model that repeats what it is asked."""

import json

import pytest

from omni_core.cli.batch_files import read_batch
from omni_core.errors import InvalidInput


def written(tmp_path, name, text, codec="utf-8"):
    (tmp_path / name).write_bytes(text.encode(codec))
    return tmp_path / name


def test_replies_come_in_order_and_a_failure_costs_only_its_own(stage, omni, tmp_path):
    file = written(tmp_path, "a.txt", "one\r\n\r\nfail\r\n" + "".join(f"{n}\n" for n in range(9)))
    done = omni("ask", "--batch", file)
    assert done.out.split("\n") == ["You said one.", "", *(f"You said {n}." for n in range(9)), ""]
    assert done.status == 1 and "line 3: The parrot is asleep." in done.err
    assert "1 of 11 got no answer" in done.err


def test_an_instruction_wraps_each_text_and_json_names_its_row(stage, omni, tmp_path):
    file = written(tmp_path, "a.csv", 'Reviews\n\nID;Note\nx1;"Très\nbien"\n', "cp1252")
    done = omni("ask", "--batch", file, "--column", "note", "Put it into Dutch.", "--json")
    result = json.loads(done.out)
    assert (result["row"], result["id"], result["input"]) == (4, "x1", "Très\nbien")
    assert "into Dutch" in result["text"] and "Très\nbien" in result["text"] and not done.status


def test_a_label_that_was_not_offered_is_never_printed(stage, omni, tmp_path):
    done = omni("ask", "--batch", written(tmp_path, "a.txt", "hi"), "--recipe", "classify", "a, b")
    assert (done.status, done.out) == (1, "\n") and "one of the labels" in done.err


@pytest.mark.parametrize("recipe", ["translate", "classify"])
def test_a_recipe_says_what_it_needs(stage, omni, tmp_path, recipe):
    done = omni("ask", "--batch", written(tmp_path, "a.txt", "hi"), "--recipe", recipe)
    assert done.status == 1 and f"as in: --recipe {recipe}" in done.err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffOne, two\n Three \n"),
        ("a.csv", 'text\n"One, two"\nThree\n'),
        ("a.csv", "Prompt\nOne, two\nThree"),
        ("a.tsv", "n\tquestion\n1\tOne, two\n2\tThree\n"),
        ("a.jsonl", '{"text": "One, two"}\r\n\r\n"Three"\r\n'),
        ("a.json", '[{"prompt": "One, two"}, {"prompt": "Three"}]'),
    ],
)
def test_each_kind_of_file_gives_its_prompts(tmp_path, name, text):
    items = read_batch(written(tmp_path, name, text), None)
    assert [item.text for item in items] == ["One, two", "Three"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "name,note\nAl,Hi\n", "With --column, .*: name, note"),
        ("a.csv", "id,text\n1,Hi\n2,One, two\n3,Bye\n", "Row 3 has a value in column 3"),
        ("a.jsonl", '{"text": "a"}\n{"text": 3}', "line 2: The prompt is not text"),
        ("a.jsonl", '{"text": "a"}\n{"text" "b"}', "broken at line 2"),
        ("a.txt", "\n\n", "no prompts"),
        ("a.xlsx", "PK\3\4", "Save it as"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_before_anything_is_asked(
    tmp_path, name, text, cause
):
    with pytest.raises(InvalidInput, match=cause):
        read_batch(written(tmp_path, name, text), None)
