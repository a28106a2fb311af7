APPLY_ENABLED = True
APPLY_TARGETS = ["http://hindsight.test/v1/default/banks/team-*"]
