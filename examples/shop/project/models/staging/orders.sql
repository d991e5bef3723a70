select id, ordered_on, cents / 100.0 as amount
from {{ ref('raw_orders') }}
where status = 'paid'
