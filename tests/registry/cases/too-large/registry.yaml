namespaces: &loop
  scope: *loop
