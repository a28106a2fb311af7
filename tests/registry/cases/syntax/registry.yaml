namespaces:
  scope:
	values: [global]
