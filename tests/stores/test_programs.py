"""A note is edited only as its own program will read it, or else named and left alone."""

import pytest

from tests.support.folders import REGISTRY, VAULT, Notes, note

JEKYLL = {"_config.yml": "title: Shed\n"}
DEFAULT_TAGS = {"_config.yml": "defaults:\n- scope: {path: ''}\n  values: {tags: [glue]}\n"}
POST = "_posts/2024-01-05-glue.md"


@pytest.mark.parametrize("target", ["markdown:notes", "markdown:notes/_posts"])
def test_jekyll_splits_at_spaces_and_a_revert_gives_the_string_back(project, target):
    notes = Notes(project, {**JEKYLL, POST: note("tags: woodwork glue")}, target).rule()
    assert notes.audit()["tags"] == {"glue": 1, "woodwork": 1}
    notes.mend()
    assert notes[POST] == note('tags: [woodwork, glue, "stage:done"]')
    notes.revert()
    assert notes[POST] == note("tags: woodwork glue")


@pytest.mark.parametrize(
    ("program", "tags"),
    [
        ("Jekyll", 'woodwork, glue, "stage:done"'),
        ("plain", '"woodwork glue", "stage:done"'),
        ("obsidian", "woodwork, glue, stage/done"),
    ],
)
def test_target_can_name_its_program(project, program, tags):
    notes = Notes(project, {"a.md": note("tags: woodwork glue")}).rule()
    notes.settings(f'program = "{program}"').mend()
    assert notes["a.md"] == note(f"tags: [{tags}]")


@pytest.mark.parametrize(
    ("markers", "text", "cause"),
    [
        ({}, note("tags: woodwork glue"), "one tag or several"),
        ({**JEKYLL, "scaffolds/x.txt": ""}, note("tags: woodwork glue"), "one tag or several"),
        (JEKYLL, note("tags: woodwork, glue"), "comma for part of a tag"),
        (JEKYLL, note("Tags: [glue]"), 'ignores the key "Tags"'),
        (JEKYLL, "A static file.", "publish it as a page"),
        (VAULT, "\n" + note("tags: [draft]"), "a blank line is above"),
        (VAULT, note("tag: [draft]"), 'ignores the key "tag"'),
        ({"logseq/config.edn": "{}"}, "- High water is at noon.", "Logseq"),
        ({}, "tags:: draft\n\n- Text", "may be a header"),
        ({}, "\r\n- title:: Knots\r\n", "may be a header"),
        (VAULT, "title:: x\n" + note("tags: [draft]"), "may be a header"),
        ({}, "Title: Ferns\nTags: draft\n\nText", "may be a header"),
        ({}, "<!-- generated -->\n" + note("tags: [draft]"), "below its first line"),
        ({}, note("taxonomies:\n  tags: [draft]"), "Zola"),
        ({}, note("tags:\n- '[\"draft\"'\n- '\"sea\"]'"), "a piece of one"),
        ({}, note('tags: \'["draft", "sea]\''), "saved as text"),
        ({}, '+++\ntags = ["draft"]\n+++\nText', "TOML"),
        ({}, note("tags: glue #draft"), "makes it a YAML comment"),
        (VAULT, note("tags: glue, #stage/draft, #sea\ntitle: x"), "makes it a YAML comment"),
        ({}, note("tags:\r\n- glue #draft\r\n- sea"), "makes it a YAML comment"),
        (VAULT, note("tags:\n  #draft\ntitle: x"), "makes it a YAML comment"),
        (JEKYLL, note("tag: glue"), "the one that it lists"),
        (DEFAULT_TAGS, note("title: x"), "the defaults in _config.yml"),
        ({"_config.yml": "a: ["}, note("title: x"), "the defaults in _config.yml"),
        (VAULT, note("title: a\ntitle: b\ntags: [glue]"), "a key twice"),
        (VAULT, "---\ntags: [glue]\n...\nText", "close it with ---"),
    ],
)
def test_note_that_its_program_might_read_otherwise_is_named_and_left(
    project, markers, text, cause
):
    assert_named_and_left(project, markers, text, cause)


def assert_named_and_left(project, markers, text, cause):
    notes = Notes(project, {**markers, "a.md": text, "ok.md": note("tags: [sea]")}).rule()
    assert cause in notes.messages()
    assert {id for id, _ in notes.mend()} == {"a.md"}
    assert (notes["a.md"], list(project.planned())) == (text, ["ok.md"])


@pytest.mark.parametrize(
    "header",
    [
        "Date: 2020-01-01\nTitle: x\nTags: a, b",
        "Status: draft\r\nTags: a, b",
        "Cover image: a.png\nBlurb: Long,\n    and longer.\nAuthors: Ann",
        "System: Linux\nTags: a, b",
        "Series:Ferns\nTitle:x",
        "Date: 2020-01-01\nStatus: draft",
        "date: 2020-01-01\nphotos:\n- a.png\n---",
        ":date: 2020-01-01\n:tags: a, b",
        "<!--\n.. title: x\n.. tags: a, b\n-->",
        "<!-- \n.. link:\n\n.. slug: x\n-->",
        "<!-- title: x -->",
        "<!--\n+++\ntitle = 'x'\n+++\n-->",
        "<!-- generated -->\n\nDate: 2020-01-01\nTitle: x",
        ".. title: x\n.. tags: a, b",
        "----\ntags: [a]\n----",
        "-----\n\nweight: 3\n-----",
        "--\ntags: [a]\n--",
        "\u2014\ntags: [a]\n\u2014",
        "***\ntags: [a]\n***",
        '<% "---" %>\ntags: [a]\n<% "---" %>',
    ],
)
def test_nothing_is_put_above_a_header(project, header):
    assert_named_and_left(project, {}, f"{header}\n\nText", "may be a header")


@pytest.mark.parametrize(
    ("markers", "string"),
    [
        (VAULT, "machine learning, a"),
        (VAULT, "a, '#b' c"),
        (VAULT, "a; b"),
        (VAULT, "\u5de5\u4f5c\uff0c\u751f\u6d3b"),
        (VAULT, '"[[Machine learning]]"'),
        ({}, "a;b"),
        ({}, "a|b"),
        ({}, "\u5de5\u4f5c\u3001\u751f\u6d3b"),
        ({}, 'a, "b, c"'),
        ({}, "topic:a topic:b, c"),
        ({}, "'#a #b, c'"),
    ],
)
def test_string_is_not_split_by_a_guess(project, markers, string):
    assert_named_and_left(project, markers, note(f"tags: {string}"), "Write a [list]")


def test_hashes_say_where_a_vaults_string_splits(project):
    notes = Notes(project, {**VAULT, "a.md": note("tags: '#draft #sea, wip'")}).rule()
    notes.mend()
    assert notes["a.md"] == note('tags: ["#draft", "#sea", wip, stage/done]')


@pytest.mark.parametrize("markers", [{}, VAULT, JEKYLL])
@pytest.mark.parametrize(
    "value",
    [
        "<% tp.x %>",
        "{{tags}}",
        '"{{ page.tags }}"',
        "'{% include tags %}'",
        "${1:tag}",
        "[a, <% tp.f(1, 2) %>]",
        "[a, {{date}}]",
        "'[\"<% tp.x %>\"]'",
        "\n  - a\n  - day/{{date:YYYY}}",
        "\n  - {{date}}",
    ],
)
def test_template_among_the_tags_is_left_alone(project, markers, value):
    assert_named_and_left(project, markers, note(f"tags: {value}"), "a template")


@pytest.mark.parametrize(
    "value", ["draft, <% tp.x + 1 %>", "[draft, <% tp.f(1, 2, 3) %>]", "[<% x, draft]"]
)
def test_tags_beside_a_template_count_and_its_pieces_do_not(project, value):
    notes = Notes(project, {**VAULT, "a.md": note(f"tags: {value}")})
    assert notes.audit()["tags"] == {"draft": 1}


def test_template_outside_the_tags_is_no_obstacle(project):
    notes = Notes(project, {"a.md": note("title: <% tp.x %>\ntags: [sea] # {{x}}")}).rule()
    notes.mend()
    assert notes["a.md"] == note('title: <% tp.x %>\ntags: [sea, "stage:done"] # {{x}}')


@pytest.mark.parametrize(
    "text",
    [
        "User: when?\nAgent: now.",
        "# A\n\n---\n\nB\n\n---\n",
        "a::b",
        "Note: water daily.\n\nTitle: to be chosen.",
        "Summary: we agreed.\nNext: ask Ann.",
        "Date: 2020-01-01\nUser: when?\nAgent: now.",
        "User: name it.\nAgent: here it is.\nTitle: Ferns",
        "User: when?\nAgent: now.\n---\nUser: thanks.",
        "<!-- TODO: shorten -->\nText",
        "----\n\nText\n\n----\n",
        "https://x.test/a\nhttps://x.test/b",
    ],
)
def test_plain_text_is_not_taken_for_a_header(project, text):
    notes = Notes(project, {"a.md": text}).rule()
    notes.mend()
    assert notes["a.md"] == note('tags:\n  - "stage:done"', text)


@pytest.mark.parametrize("string", ["""'["topic:a b", "sea"]'""", '''"['topic:a b','sea']"'''])
def test_list_that_was_saved_as_text_is_read_as_the_list(project, string):
    notes = Notes(project, {"a.md": note(f"tags: {string}")}).rule()
    notes.mend()
    assert notes["a.md"] == note('tags: ["topic:a b", sea, "stage:done"]')


@pytest.mark.parametrize(
    "text",
    [
        "tags:: draft, sea\nalias:: Tides\n\n- Text",
        "title:: Knots\r\ntags:: [[draft]] #sea\r\n\r\n- Text",
        '+++\ntitle = "Ferns"\ntags = ["draft", "sea"]\n+++\nText',
        '\ufeff+++\r\n[taxonomies]\r\nTags = ["draft", "sea"]\r\n+++\r\nText',
    ],
)
def test_logseq_hugo_and_zola_tags_are_read(project, text):
    assert Notes(project, {"a.md": text}).audit()["tags"] == {"draft": 1, "sea": 1}


@pytest.mark.parametrize(
    "line",
    ["title:\tMulch", "title: Part 1\tMulch", "title: Mulch\t", "a: [b]\t# c\n\t\nd:\n -\te"],
)
def test_tab_that_yaml_allows_is_read_and_kept(project, line):
    notes = Notes(project, {"a.md": note(f"{line}\ntags:\t[draft]")}).rule()
    notes.mend()
    assert notes["a.md"] == note(f'{line}\ntags:\t[draft, "stage:done"]')


def test_tab_inside_a_value_stays_a_tab(project):
    notes = Notes(project, {"a.md": note("title: Part 1\tMulch")})
    assert project.json("inspect", notes.target, "a.md")["text"].startswith("Part 1\tMulch")


def test_each_note_follows_its_own_vault(project):
    files = {
        "a/garden/.obsidian/app.json": "{}",
        "a/garden/deep/kiln.md": note("tags:\n  - draft"),
        "b/.obsidian/app.json": "{}",
        "b/rye.md": note("tags: [stage/draft]"),
        "a/loose.md": note("tags: [draft]"),
    }
    notes = Notes(project, files).rule()
    assert notes.findings() == set()
    notes.mend()
    assert notes["a/garden/deep/kiln.md"] == note("tags:\n  - draft\n  - stage/done")
    assert notes["b/rye.md"] == note("tags: [stage/draft, stage/done]")
    assert notes["a/loose.md"] == note('tags: [draft, "stage:done"]')


@pytest.mark.parametrize(
    "front",
    ["tag: [draft]", "tags: draft, sea", "tags: draft", "tags: [topic/a b]", "tags: [1984]"],
)
def test_what_obsidian_ignores_is_reported(project, front):
    assert ("a.md", "not-an-obsidian-tag") in Notes(
        project, {**VAULT, "a.md": note(front)}
    ).findings()


def test_string_in_a_vault_is_written_as_the_list_that_obsidian_needs(project):
    notes = Notes(project, {**VAULT, "a.md": note("tags: draft, sea")}).rule()
    notes.mend()
    assert (notes["a.md"], notes.findings()) == (note("tags: [draft, sea, stage/done]"), set())


@pytest.mark.parametrize("tag", ["topic:machine learning", "topic:node.js", "topic:a:b"])
def test_tag_that_obsidian_would_ignore_is_never_written(project, tag):
    notes = Notes(project, {**VAULT, "a.md": note("tags: [Stage/Old]")}).rule(tag)
    assert notes.mend() == {("a.md", "unwritable-tag")}
    assert "Obsidian" in project.run("tag", notes.target, "a.md", "--add", tag, expect=2).err
    project.edit_plan({"id": "a.md", "add": [tag]})
    assert project.json("apply", project.plan, expect=4)["stale"] == 1
    assert notes["a.md"] == note("tags: [stage/old]")


def test_models_choice_that_obsidian_would_ignore_is_left_out(project, model):
    notes = Notes(project, {**VAULT, "a.md": "[field:machine learning] [size:big]"})
    more = "  field: {set_by: model, values: [machine learning]}\n"
    more += "  size: {set_by: model, values: [big]}\n"
    project.registry.write_text(REGISTRY.replace("bare:", f"{more}bare:"))
    model.tags_for = lambda _: ["field:machine learning", "size:big"]
    assert ("a.md", "unwritable-tag") in notes.mend(*model.flags, command="sweep")
    assert notes.audit()["tags"] == {"size:big": 1}


@pytest.mark.parametrize(
    "rename", ["stage/draft=stage/done", "#Stage/Draft=#stage/done", "stage:draft=stage/done"]
)
def test_rename_takes_the_vaults_spelling_and_names_a_child_that_cannot_follow(project, rename):
    files = {"a.md": note("tags: [stage/draft]"), "b.md": note("tags: [stage/draft/early]")}
    notes = Notes(project, VAULT | files)
    assert notes.mend("--rename", rename) == {("b.md", "request-unmet")}
    assert (notes["a.md"], notes["b.md"]) == (note("tags: [stage/done]"), files["b.md"])


@pytest.mark.parametrize(
    ("flags", "after"),
    [
        (["--rename", "topic/a=topic/z"], "topic/z, topic/z/B/c, topic/ab, wip/x"),
        (["--rename", "topic/a=topic/a/new"], "topic/a/new, topic/a/B/c, topic/ab, wip/x"),
        (["--rename", "wip=topic/wip"], "topic/a, topic/a/B/c, topic/ab, topic/wip/x"),
        (["--rename", "wip/*=topic/*"], "topic/a, topic/a/B/c, topic/ab, topic/x"),
        (["--remove", "topic/a/*"], "topic/a, topic/ab, wip/x"),
        (["--tag", "#topic/a", "--remove", "wip/x"], "topic/a, topic/a/B/c, topic/ab"),
    ],
)
def test_children_follow_and_every_flag_takes_the_slash(project, flags, after):
    notes = Notes(project, {**VAULT, "a.md": note("tags: [topic/a, topic/a/B/c, topic/ab, wip/x]")})
    notes.mend(*flags)
    assert notes["a.md"] == note(f"tags: [{after}]")


def test_person_and_rule_may_use_the_slash(project):
    notes = Notes(project, {**VAULT, "a.md": note("tags: [scope/session, odd/one, sea]")})
    edit = ["--set", "scope/global", "--remove", "odd/one", "--apply"]
    project.run("tag", notes.target, "a.md", *edit, expect=0)
    notes.rule(when="{tag: scope/global}").mend()
    assert notes["a.md"] == note("tags: [scope/global, sea, stage/done]")


def test_slash_is_not_a_colon_outside_a_vault(project):
    notes = Notes(project, {"a.md": note('tags: ["topic:a", topic/a]')})
    notes.mend("--remove", "topic/*")
    assert notes["a.md"] == note('tags: ["topic:a"]')


def test_hash_outside_a_vault_is_a_spelling(project):
    notes = Notes(project, {"a.md": note("tags: ['#scope:session', '#sea']")}).rule("scope:global")
    assert notes.find("scope:session") == {"a.md"}
    notes.mend()
    assert notes["a.md"] == note('tags: ["scope:session", sea]')


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('a = { target = "jsonl:x", program = "jekyll" }', "only a markdown: target"),
        ('a = { target = "markdown:notes", keys = { id = "x" } }', "only a jsonl: target"),
        ('a = { target = "jsonl:x", text = "content" }', 'keys = { text = "KEY" }'),
        (
            'a = { target = "markdown:notes", program = "plain" }\n'
            'b = { target = "markdown:./notes", program = "jekyll" }',
            "a and b are one store",
        ),
    ],
)
def test_setting_that_cannot_hold_is_refused(project, entry, cause):
    (project.root / "tagctl.toml").write_text(f"[targets]\n{entry}\n")
    assert cause in project.run("audit", "a", expect=2).err


@pytest.mark.parametrize(
    "front",
    ["tags: [glue] # why", "tags:\n- glue\n#- sea", "tags: [glue]\n#title:", "tags: ['glue #a']"],
)
def test_comment_that_is_no_tag_is_no_obstacle(project, front):
    notes = Notes(project, {"a.md": note(f"#first\n{front}\nx: 1 #last")}).rule()
    assert (notes.mend(), notes.find("stage:done")) == (set(), {"a.md"})


def test_tag_that_yaml_takes_for_a_comment_is_private_all_the_same(project, model):
    files = {"a.md": note("tags: glue #private, and more", "Mine."), "b.md": "Anyone's."}
    notes = Notes(project, files)
    project.registry.write_text(
        REGISTRY.replace("scope: {", "scope: {set_by: model, required: true, ")
    )
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["private"]\n')
    prompt = project.run("sweep", notes.target, "--show-prompt", *model.flags, expect=0).out
    assert ("Anyone's." in prompt, "Mine." in prompt) == (True, False)


@pytest.mark.parametrize("settings", ["", 'program = "jekyll"'])
def test_jekyll_post_is_edited_unless_it_relies_on_default_tags(project, settings):
    files = {POST: note("tag: glue"), "_posts/b.md": "Text", "_site/c.md": note("tags: [glue]")}
    notes = Notes(project, DEFAULT_TAGS | files).rule()
    if settings:
        notes.settings(settings)
    assert {id for id, _ in notes.mend()} == {"_posts/b.md", "_site/c.md"}
    assert list(project.planned()) == [POST]


def test_other_defaults_of_jekylls_are_no_obstacle(project):
    config = "defaults: [{values: {layout: post}}]\narchives: {tag: /tags/}\narchives: {}\n"
    notes = Notes(project, {"_config.yml": config, POST: "Text"}).rule()
    assert (notes.mend(), notes.find("stage:done")) == (set(), {POST})


@pytest.mark.parametrize("front", ["Tags: [glue]", "tag: glue"])
def test_basic_memory_gets_tags_under_no_other_key(project, front):
    notes = Notes(project, {"a.md": note(front)}).rule().settings('program = "plain"')
    assert (notes.mend(), notes["a.md"]) == ({("a.md", "unsafe-to-edit")}, note(front))


@pytest.mark.parametrize("markers", [{}, VAULT])
def test_workspaces_prompts_and_omgs_nodes_are_not_for_a_markdown_target(project, markers):
    left = {
        "SOUL.md": "Be kind.",
        "HEARTBEAT.md": "# Checks",
        "MEMORY.md": "Facts.",
        "memory/omg/nodes/fact/a.md": note("tags: [glue]"),
        "graph/reflections/b.md": note("tags: [glue]"),
    }
    edited = {"USER.md": note("tags: [glue]"), "memory/tools.md": "Saws.", "plans.md": "Soon."}
    others = {"graph/.registry.json": "{}", "graph/nodes/x.txt": ""}
    notes = Notes(project, markers | left | edited | others).rule()
    assert notes.mend() == {(id, "unsafe-to-edit") for id in left}
    assert notes.find("stage:done") == set(edited)


@pytest.mark.parametrize("front", ['tags: ["stage:draft"]', "tags: stage/draft"])
def test_tag_that_is_there_in_a_form_that_obsidian_ignores_is_not_passed_as_done(project, front):
    notes = Notes(project, VAULT | {"a.md": note(front)})
    result = project.json("tag", notes.target, "a.md", "--add", "stage/draft", "--apply")
    assert [each["code"] for each in result["warnings"]] == ["not-an-obsidian-tag"]
