import subprocess


def commit_all(folder):
    settings = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Base"]):
        subprocess.run(["git", *settings, *command], cwd=folder, check=True, capture_output=True)
