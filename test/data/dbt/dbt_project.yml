name: shop
profile: shop
on-run-start:
  - "create table if not exists public.hooks_{{ target.schema }} (said text)"
  - "insert into public.hooks_{{ target.schema }} values ('start')"
on-run-end:
  - "insert into public.hooks_{{ target.schema }} values ('end {{ schemas | sort | join(' ') | replace(target.schema, 'own') }}')"
  - "{{ count_nodes() }}"
models:
  shop:
    marts:
      +materialized: table
