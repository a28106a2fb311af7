directives:
  - {name: brief, content: Be brief.}
  - {name: brief, content: Use one line.}
