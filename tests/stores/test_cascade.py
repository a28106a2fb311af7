"""A Hugo post that gets its tags from a cascade would lose them to a `tags` key of its own."""

import pytest

from tests.support.folders import VAULT, Notes, note

POST, TAGGED = "content/posts/2024/a.md", "content/posts/b.md"
POSTS = {POST: note("title: A"), TAGGED: note("tags: [sea]")}
SECTION = "content/posts/_index.md"
CASCADE = note("cascade:\n  tags: [glue]")


@pytest.mark.parametrize(
    "site",
    [
        {SECTION: CASCADE},
        {SECTION: CASCADE} | VAULT,
        {SECTION: "\ufeff" + CASCADE.replace("\n", "\r\n")},
        {"content/_index.en.md": note("Cascade:\n- target: {kind: page}\n  params: {Tags: [a]}")},
        {"content/_index.md": '+++\n[cascade]\ntags = ["glue"]\n+++\nText'},
        {"content/_index.html": '{"cascade": {"tags": ["glue"]}}\nText'},
        {"hugo.toml": '[[cascade]]\n[cascade.params]\ntags = ["glue"]'},
        {"config.yaml": "languages: {en: {cascade: {tags: [glue]}}}"},
        {"config/_default/hugo.json": '{"cascade": [{"tags": ["glue"]}]}'},
        {"config/_default/cascade.yaml": "params: {tags: [glue]}"},
        {"hugo.yaml": "cascade: {tags: [glue"},
    ],
)
@pytest.mark.parametrize("target", ["markdown:notes", "markdown:notes/content/posts"])
def test_a_post_under_a_cascade_is_left_unless_it_has_its_own_tags(project, site, target):
    notes = Notes(project, site | POSTS, target).rule()
    assert "the cascade in" in notes.messages()
    notes.mend()
    assert notes[POST] == POSTS[POST]
    assert "done" in notes[TAGGED]


@pytest.mark.parametrize(
    "site",
    [
        {"content/docs/_index.md": CASCADE},
        {SECTION: note("tags: [glue]\ncascade: {type: blog}")},
        {SECTION: "The tags cascade."},
        {"hugo.toml": '[taxonomies]\ntag = "tags"\n[cascade]\ntype = "blog"'},
    ],
)
def test_a_cascade_that_gives_a_post_no_tags_is_no_obstacle(project, site):
    notes = Notes(project, site | POSTS).rule()
    notes.mend()
    assert POST in notes.find("stage:done")
