shop:
  target: test
  outputs:
    test:
      type: postgres
      host: 127.0.0.1
      port: "{{ env_var('SHOP_PORT') | as_number }}"
      user: bench
      password: "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"
      dbname: postgres
      schema: "{{ env_var('SHOP_SCHEMA') }}"
      threads: 2
      retries: 0
