"""Tags as they are written in a text: front matter, #tags, and each program's spelling."""
