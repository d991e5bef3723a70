{{ config(enabled=var('fault', '') == 'graph') }}
select 1 as one
