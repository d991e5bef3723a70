{{ config(materialized='incremental', unique_key='day') }}

select ordered_on as day, sum(amount) as revenue
from {{ ref('orders') }}
where ordered_on {{ '=' if is_incremental() else '<=' }} '{{ var("day") }}'
group by ordered_on
