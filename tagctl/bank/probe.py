"""How tagctl asks the guard whether it is on: it turns down a recall for this tag, and says."""

PROBE = "tagctl:is-the-guard-on"
STATUS = 412
ON = "tagctl's guard is on for this bank"
ONLY_LOGS = "tagctl's guard only logs for this bank"
NO_REGISTRY = "tagctl's guard has no registry"
ANSWERS = (ON, ONLY_LOGS, NO_REGISTRY)
