select customer_id, sum(amount) * {{ 2 if var('fault', '') == 'unit' else 1 }} as total from {{ ref('paid') }} group by 1
