import subprocess

SETTINGS = ("user.name=test", "user.email=test@example.com", "commit.gpgsign=false")


def git(folder, *words):
    options = [word for setting in SETTINGS for word in ("-c", setting)]
    subprocess.run(["git", *options, *words], cwd=folder, check=True, capture_output=True)


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--no-verify", "-m", "Base")
