config:
  retain_mission: Keep decisions.
