"""Run by benchmarks/accuracy.py under Annif's own Python: train omikuji, and score texts.

Reads {"values": [...], "jobs": [{"train": [[text, [value]]], "test": [text]}]} from the first
argument's file, and writes each job's [{value: score}] to the second.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

import nltk

# Annif would download NLTK's sentence model. A regular expression does as well on these texts.
nltk.data.find = lambda *_, **__: None
nltk.tokenize.sent_tokenize = lambda text, *_, **__: re.split(r"(?<=[.!?])\s+", text)

PROJECT = "[p]\nname=p\nlanguage=en\nbackend=omikuji\nanalyzer=snowball(english)\nvocab=v\n"


def run(values, job):
    from annif.corpus import Document, DocumentList, SubjectSet
    from annif.registry import AnnifRegistry
    from annif.vocab import VocabFileTSV

    os.chdir(tempfile.mkdtemp(dir=Path(sys.argv[1]).parent))
    Path("projects.cfg").write_text(PROJECT)
    Path("v.tsv").write_text("".join(f"<urn:{n}>\t{v}\n" for n, v in enumerate(values)))
    project = AnnifRegistry("projects.cfg", "data", False).get_project("p")
    project.vocab.load_vocabulary(VocabFileTSV("v.tsv", "en"))
    rows = [Document(text, SubjectSet([*map(values.index, tags)])) for text, tags in job["train"]]
    project.train(DocumentList(rows), jobs=1)
    batches = [job["test"][at : at + 32] for at in range(0, len(job["test"]), 32)]
    results = (result for batch in batches for result in project.suggest([*map(Document, batch)]))
    return [{values[hit.subject_id]: float(hit.score) for hit in result} for result in results]


if __name__ == "__main__":
    given = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps([run(given["values"], job) for job in given["jobs"]]))
