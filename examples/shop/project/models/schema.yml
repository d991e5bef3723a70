models:
  - name: orders
    description: The orders that were paid for.
    columns:
      - name: id
        data_tests: [unique, not_null]
  - name: revenue
    description: What each day's orders came to.
    columns:
      - name: day
        data_tests: [unique]
