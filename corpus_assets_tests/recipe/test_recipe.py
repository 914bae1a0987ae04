import pytest

from corpus_assets.errors import UserError
from corpus_assets.recipe import load_recipe
from corpus_assets.recipe.dedup import MOST_MISSED, Dedup, miss_probability
from corpus_assets.recipe.loading import built_in_recipes
from corpus_assets.recipe.model import slugify

HEAD = 'name = "c"\n[tokens]\ntokenizer = "t.json"\n'
SOURCE = '[[source]]\nname = "laws"\nfiles = "x"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + SOURCE + "priorty = 1", "in source 'laws': unknown key 'priorty'.*'priority'"),
        (HEAD + SOURCE + "[dedupe]", "unknown key 'dedupe'.*'dedup'"),
        (HEAD + SOURCE + 'priority = "high"', "in source 'laws' priority: .*integer"),
        (HEAD + SOURCE + SOURCE.replace("laws", "Laws!"), "would both be stored as 'laws'"),
        (HEAD + SOURCE + "[dedup]\nbands = 16\nrows = 8", "miss a match at 0.85"),
        (HEAD + SOURCE.replace("[[source]]", "[source]"), "double brackets"),
        ('name = "c"\n' + SOURCE, "required key 'tokens'"),
        (HEAD.replace('"c"', '"../c"') + SOURCE, "names a folder"),
        (HEAD + SOURCE + 'language = "el"', "'language' goes at the top"),
        ('clean = "wave4"\n' + HEAD + SOURCE, "'clean' goes under its"),
        (HEAD + SOURCE + "hplt = true", "hplt: this should be a table"),
        (HEAD + SOURCE + "id = 3", "id: this should be a list, or a string"),
        (HEAD + SOURCE + f"priority = {10**20}", "priority: .*less than"),
        ("name = ", "not valid TOML"),
    ],
)
def test_mistakes_are_named_in_a_line(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(UserError, match=message) as error:
        load_recipe(tmp_path / "recipe.toml")
    assert "\n" not in str(error.value)


def test_bands_follow_from_the_threshold():
    assert Dedup().banding == (32, 4)
    for percent in range(10, 101):
        dedup = Dedup(threshold=percent / 100)
        assert miss_probability(dedup.threshold, *dedup.banding) <= MOST_MISSED


def test_any_name_has_a_slug():
    names = ["HPLT/ell_Grek", "Νόμοι", "Закони", "!!!", "???", "x" * 300]
    slugs = [slugify(name) for name in names]
    assert slugs[:3] == ["hplt_ell_grek", "nomoi", "zakoni"]
    assert len(set(slugs)) == len(names)
    assert all(0 < len(slug) < 100 and slugify(slug) == slug for slug in slugs)


@pytest.mark.parametrize("name", built_in_recipes())
def test_built_in_recipes_load(name):
    assert load_recipe(name).name == name
