version: 1
tests:
  - query: Which port does the checkout listen on?
    recall: any_strict=project:shop
    finds: [shop-ports]
    never: [blog-ports]
    top: 3
