"""Folders of notes as people keep them, and the steps that a person takes on one."""

REGISTRY = """\
version: 1
namespaces:
  stage: {values: [draft, done, old]}
  scope: {max: 1, values: [session, global]}
  topic: {pattern: ".+"}
  project: {pattern: "[a-z0-9][a-z0-9-]*"}
bare: [draft, woodwork, glue, saws, sharpening, sea, wip]
"""
VAULT = {".obsidian/app.json": "{}"}


def note(front, body="Text.\n"):
    return f"---\n{front}\n---\n{body}"


class Notes:
    """The folder `notes` in a deployment, with a small registry."""

    def __init__(self, project, files, target="markdown:notes"):
        self.project = project
        self.path = project.root / "notes"
        self.target = target
        project.registry.write_text(REGISTRY)
        project.open_gate()
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text.encode())

    def __getitem__(self, name):
        return (self.path / name).read_bytes().decode()

    def snapshot(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

    def rule(self, add="stage:done", when='{id: "*"}'):
        self.project.registry.write_text(f'{REGISTRY}rules: [{{when: {when}, add: ["{add}"]}}]\n')
        return self

    def settings(self, settings):
        toml = f'[targets]\nnamed = {{ target = "{self.target}", {settings} }}\n'
        (self.project.root / "tagctl.toml").write_text(toml)
        return self

    def audit(self):
        return self.project.run("audit", self.target, "--format", "json").json

    def findings(self):
        return {(each["document"], each["code"]) for each in self.audit()["findings"]}

    def messages(self):
        return " ".join(each["message"] for each in self.audit()["findings"])

    def find(self, tag):
        matches = self.project.json("find", self.target, "--tag", tag)["matches"]
        return {each["id"] for each in matches}

    def mend(self, *flags, command="plan"):
        """Plan and apply. Returns the plan's warnings."""
        summary = self.project.mend(command, self.target, *flags)
        return {(each.get("document"), each["code"]) for each in summary["warnings"]}

    def revert(self):
        return self.mend(command="revert")
