select customer_id, rank() over (order by total desc) as place, {{ selected_resources | length }} as selected
from {{ ref('revenue') }}
