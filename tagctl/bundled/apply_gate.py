"""The gate: tagctl writes to a store only while APPLY_ENABLED is True.

This file is parsed, never run. No flag, variable or state file can stand in for it, and it is
read again before each batch, so closing it stops a run.
"""

APPLY_ENABLED = False

# Optional: no other target may be written. Name a bank by its URL; * is a wildcard.
# APPLY_TARGETS = ["http://localhost:8888/v1/default/banks/default"]

# Optional: no other plan may be applied, and no `sweep --apply`. `tagctl show` prints the digest.
# APPROVED_PLANS = ["sha256:..."]

# Optional: the guard inside Hindsight changes retains only in these banks, and otherwise only logs.
# It does not depend on APPLY_ENABLED. Name a bank by its name; * is a wildcard.
# `tagctl init --openclaw` prints the line for OpenClaw's banks.
# GUARD_BANKS = ["default", "*::*::*"]

# Optional: also write what no revert can undo, such as a tag that would replace facts' own labels.
# ALLOW_IRREVERSIBLE = True
