select name, count(*) as orders
from {{ ref('customers') }} c join {{ ref('stg_orders') }} o on o.customer_id = c.id
group by 1
