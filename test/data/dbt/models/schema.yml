sources:
  - name: raw
    schema: public
    tables:
      - name: orders
        columns:
          - name: id
            data_tests: [unique]
models:
  - name: stg_orders
    description: One row for each order.
    columns:
      - name: id
        data_tests: [not_null]
      - name: amount
        data_tests:
          - not_null:
              config: { severity: warn }
unit_tests:
  - name: revenue_adds_up
    model: revenue
    given:
      - input: ref('paid')
        format: sql
        rows: select 1 as customer_id, 2 as amount union all select 1, 3
    expect:
      rows:
        - { customer_id: 1, total: 5 }
