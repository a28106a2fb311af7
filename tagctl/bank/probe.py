"""How tagctl asks the guard whether it is on: it turns down a recall for this tag, and says."""

PROBE = "tagctl:is-the-guard-on"
STATUS = 412
ON = "tagctl's guard is on for this bank"
ONLY_LOGS = "tagctl's guard only logs for this bank"
NO_REGISTRY = "tagctl's guard has no registry"
ANSWERS = (ON, ONLY_LOGS, NO_REGISTRY)

OVERRULED = "tagctl_overruled"
"""The key in `retain_params` for tags that were sent and that a decision kept off.

One of them may be what marks the new text as private.
"""
