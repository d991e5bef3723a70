select * from {{ ref('paid') }} where amount <= 0 or {{ var('fault', '') == 'ephemeral' }}
