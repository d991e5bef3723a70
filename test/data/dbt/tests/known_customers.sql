select * from {{ ref('stg_orders') }}
where customer_id not in (select id from {{ ref('customers') }}) or {{ var('fault', '') == 'shared' }}
