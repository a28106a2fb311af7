"""The built-in learner. `classifier.py` is the way in, and each step has a module of its name.

1. `similarity` compares texts by TF-IDF of their words, word pairs, character 3- to 5-grams and
   first line.
2. `smoothing` blends each text with its nearest, so that one example speaks for its cluster.
3. `hunches` trains a first guess on the documents that are most like each value's description.
4. `scorer` fits a kernel ridge regression from that guess. Ridge gives each example's
   leave-one-out score in closed form, and a logistic curve turns those into confidences.
5. `familiarity` cuts the confidence for a text that the examples account for little of.
6. `namespace_model` ranks the gaps' proposals, and takes as many as keep their mean confidence
   above the precision, with a margin.

`centres` orders `label`'s questions, and `second_opinion` serves a recheck. The settings were
chosen on the training rows of the corpora in docs/measurements.md.
"""
