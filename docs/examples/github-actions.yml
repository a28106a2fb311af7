# Copy to .github/workflows/tags.yml in the repository that holds your taxonomy/.
# Set the variable TAGCTL_SOURCE to git+URL@COMMIT of tagctl, since it is not on PyPI.
name: Tags

on:
  pull_request:
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

env:
  TAGCTL_SOURCE: ${{ vars.TAGCTL_SOURCE }}

jobs:
  lint:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --base needs the base branch.
      - run: pipx install "$TAGCTL_SOURCE"
      - run: tagctl lint openclaw.json --base "origin/$GITHUB_BASE_REF" --format github

  audit:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$TAGCTL_SOURCE"
      - run: >-
          tagctl audit hindsight:default --baseline taxonomy/baseline.json
          --min-coverage scope=95 --format github
        env:
          HINDSIGHT_API_URL: ${{ vars.HINDSIGHT_API_URL }}
          HINDSIGHT_API_TOKEN: ${{ secrets.HINDSIGHT_API_TOKEN }}
