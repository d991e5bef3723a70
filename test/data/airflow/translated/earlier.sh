echo {{ ti.xcom_pull("work", include_prior_dates=True) }}
