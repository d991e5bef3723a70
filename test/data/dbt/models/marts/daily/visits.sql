{{ config(materialized='incremental', schema='log', meta={'leeward_asset': 's3://lake/visits'}) }}
select '{{ var("note", "") }}'::text as note, 1 / {{ 0 if var('fault', '') == 'shared' else 1 }} as one
from pg_sleep({{ var('sleep', 0) }})
