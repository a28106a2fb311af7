namespaces: [
