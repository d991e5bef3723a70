{% macro count_nodes() %}
  select {{ results | length if execute and var('fault', '') == 'results' else 0 }}
{% endmacro %}
