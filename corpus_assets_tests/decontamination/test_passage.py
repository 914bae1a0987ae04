from corpus_assets.decontamination.passage import common_passage, shared_passage
from corpus_assets_tests.support import words


def test_the_passage_is_the_whole_shared_stretch_as_the_document_writes_it():
    quote = words(3, 25).upper().replace(" ", ", ")
    text = f"{words(0, 5)} then: {quote}! And more."
    assert common_passage(text, words(0, 40), 13) == f"{quote}!"


def test_a_short_item_is_shown_whole_whatever_its_normal_form():
    text = "Ερώτηση: ε\u0301να δύο τρία τέσσερα πέντε έξι επτά οκτώ"
    item = "Ένα δύο τρία τέσσερα πέντε έξι επτά οκτώ."
    assert common_passage(text, item, 13) == text.removeprefix("Ερώτηση: ")


def test_an_address_in_or_at_the_edge_of_the_passage_is_masked():
    inside = f"{words(0, 6)} maria@example.com {words(7, 13)}"
    assert "w6 <email-pii> w7" in common_passage(f"a {inside} b", inside, 13)
    at_edge = common_passage(f"{words(0, 11)} maria@example.com", f"{words(0, 11)} maria", 13)
    assert at_edge.startswith(words(0, 11))
    assert "maria" not in at_edge


def test_the_item_is_looked_up_by_benchmark_and_id(project):
    text = f"{words(0, 14)} and {words(20, 34)}"
    project.add("web", [text, "another page"])
    project.write("a.jsonl", [words(0, 14)])
    project.write("b.jsonl", [words(20, 34)])
    benchmarks = [{"name": name, "files": f"{name}.jsonl"} for name in "ab"]
    project.settings["decontaminate"] = {"benchmarks": benchmarks, "max_share": 1}
    project.build()
    context = project.plan.workspace, project.recipe, text
    assert shared_passage(*context, "b", "0") == words(20, 34)
    assert shared_passage(*context, "b", "1") == ""
