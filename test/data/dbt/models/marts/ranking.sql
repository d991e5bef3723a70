select customer_id, rank() over (order by total desc) as place from {{ ref('revenue') }}
